# A PostgreSQL role with its password. The promotion is in the module, so it waits only for this role.

terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql", version = ">= 1.26" }
  }
}

variable "role" {
  description = "The role's name."
  type        = string
}

variable "secret" {
  description = "The full name of the secret that holds its password."
  type        = string
}

variable "rotation_triggers" {
  description = "Change this to rotate now."
  type        = map(string)
  default     = {}
}

resource "credhub_password" "this" {
  name              = var.secret
  rotate_interval   = "90d"
  rotation_triggers = var.rotation_triggers
  staged            = true
}

ephemeral "credhub_password" "this" {
  cred_id = credhub_password.this.id
}

resource "postgresql_role" "this" {
  name                = var.role
  login               = true
  password_wo         = ephemeral.credhub_password.this.password
  password_wo_version = credhub_password.this.revision
}

resource "credhub_promotion" "this" {
  cred_id    = credhub_password.this.id
  depends_on = [postgresql_role.this]
}

output "fingerprint" {
  description = "Changes when a new password is published."
  value       = credhub_promotion.this.fingerprint
}
