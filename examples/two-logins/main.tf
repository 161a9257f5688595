# Rotates a PostgreSQL password with no failed login. Clients read the user name and the password from one secret.

terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql", version = ">= 1.26" } # reads PGHOST, PGUSER, PGPASSWORD and so on
  }
}

variable "folder" {
  description = "Where the secret lives. On Vault, start with the mount: /secret/example."
  type        = string
  default     = "/example"
}

resource "credhub_user" "app" {
  name            = "${var.folder}/db/app"
  usernames       = ["app_a", "app_b"]
  rotate_interval = "30d"
}

ephemeral "credhub_user" "app" {
  for_each = credhub_user.app.logins
  cred_id  = each.value.id
}

# Both logins act as this role, so each can alter what the other has created. Grant privileges to it.
resource "postgresql_role" "owner" {
  name = "app_owner"
}

resource "postgresql_role" "app" {
  for_each            = credhub_user.app.logins
  name                = each.key
  login               = true
  roles               = [postgresql_role.owner.name]
  assume_role         = postgresql_role.owner.name
  password_wo         = ephemeral.credhub_user.app[each.key].password
  password_wo_version = each.value.revision
}

# Switches clients to the idle login once it has its new password.
resource "credhub_promotion" "app" {
  cred_id    = credhub_user.app.id
  depends_on = [postgresql_role.app]
}
