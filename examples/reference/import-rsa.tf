import {
  to = credhub_rsa.signing
  id = "/prod/jwt/signing"
}
