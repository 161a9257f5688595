resource "credhub_rsa" "signing" {
  name       = "/prod/jwt/signing"
  key_length = 3072
}
