# Has Vault's PKI engine sign a CSR for a key that is generated here. State holds only the CSR and the certificate.
# hashicorp/tls has no write-only argument for the key, so first run: credhub-tf bridge hashicorp/tls

terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
    tls     = { source = "terraform.local/bridged/tls" }
    vault   = { source = "hashicorp/vault", version = ">= 5.9" }
  }
}

variable "folder" {
  description = "Where the key lives, starting with the KV mount."
  type        = string
  default     = "/secret/example"
}

variable "pki_mount" {
  description = "A PKI mount whose role \"server\" may sign for api.example.com."
  type        = string
  default     = "pki"
}

resource "credhub_rsa" "api" {
  name            = "${var.folder}/api/key"
  rotate_interval = "1y"
}

ephemeral "credhub_rsa" "api" {
  cred_id = credhub_rsa.api.id
}

resource "tls_cert_request" "api" {
  private_key_pem_wo         = ephemeral.credhub_rsa.api.private_key
  private_key_pem_wo_version = credhub_rsa.api.revision

  subject {
    common_name = "api.example.com"
  }
}

resource "vault_pki_secret_backend_sign" "api" {
  backend     = var.pki_mount
  name        = "server"
  csr         = tls_cert_request.api.cert_request_pem
  common_name = "api.example.com"
  auto_renew  = true
}

output "certificate" {
  value = vault_pki_secret_backend_sign.api.certificate
}
