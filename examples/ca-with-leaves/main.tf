# A CA and its leaves, which are reissued in the same apply as the CA.

terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}

variable "folder" {
  description = "Where the secrets live. On Vault, start with the mount: /secret/example."
  type        = string
  default     = "/example"
}

resource "credhub_certificate" "ca" {
  name         = "${var.folder}/ca"
  common_name  = "Example CA"
  is_ca        = true
  key_usage    = ["key_cert_sign", "crl_sign"]
  duration     = 730
  renew_before = "180d"
}

resource "credhub_certificate" "leaf" {
  for_each = toset(["api", "web"])

  name               = "${var.folder}/${each.key}/tls"
  ca                 = credhub_certificate.ca.name
  common_name        = "${each.key}.example.com"
  alternative_names  = ["${each.key}.example.com"]
  extended_key_usage = ["server_auth"]
  duration           = 90
  renew_before       = "30d"
}

output "ca_certificate" {
  value = credhub_certificate.ca.certificate
}

output "certificates" {
  value = { for name, leaf in credhub_certificate.leaf : name => leaf.certificate }
}
