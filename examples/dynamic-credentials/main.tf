# Logs in to PostgreSQL with a short-lived admin from Vault's database engine, and sets an application's password.
# Neither password is in state or plan.

terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql", version = ">= 1.26" }
    vault      = { source = "hashicorp/vault", version = ">= 5.9" }
  }
}

variable "folder" {
  description = "Where the password lives, starting with the KV mount."
  type        = string
  default     = "/secret/example"
}

variable "database_mount" {
  description = "A database mount whose role \"admin\" may manage roles."
  type        = string
  default     = "database"
}

ephemeral "vault_database_secret" "admin" {
  mount = var.database_mount
  name  = "admin"
}

# Reads PGHOST, PGPORT and PGSSLMODE.
provider "postgresql" {
  username = ephemeral.vault_database_secret.admin.username
  password = ephemeral.vault_database_secret.admin.password
}

resource "credhub_password" "app" {
  name            = "${var.folder}/db/password"
  rotate_interval = "90d"
}

ephemeral "credhub_password" "app" {
  cred_id = credhub_password.app.id
}

resource "postgresql_role" "app" {
  name                = "app"
  login               = true
  password_wo         = ephemeral.credhub_password.app.password
  password_wo_version = credhub_password.app.revision
}
