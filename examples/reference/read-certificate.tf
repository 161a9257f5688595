data "credhub_certificate" "web" {
  name = "/prod/web/tls"
}

ephemeral "credhub_certificate" "web" {
  cred_id = data.credhub_certificate.web.id
}

locals {
  certificate = data.credhub_certificate.web.certificate
  private_key = ephemeral.credhub_certificate.web.private_key
}
