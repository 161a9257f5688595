data "credhub_rsa" "signing" {
  name = "/prod/jwt/signing"
}

ephemeral "credhub_rsa" "signing" {
  cred_id = data.credhub_rsa.signing.id
}

locals {
  public_key  = data.credhub_rsa.signing.public_key
  private_key = ephemeral.credhub_rsa.signing.private_key
}
