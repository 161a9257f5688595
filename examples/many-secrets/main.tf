# Gives PostgreSQL hundreds of logins, some read from a folder and some generated here.
# Consumers refer only to locals, because a host rebuilds a whole resource for each reference to it.

terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql", version = ">= 1.26" }
  }
}

variable "folder" {
  description = "Where the secrets live. On Vault, start with the mount: /secret/example."
  type        = string
  default     = "/example"
}

variable "tenants" {
  description = "Each gets a role and a generated password."
  type        = set(string)
  default     = ["north", "south"]
}

# Read: every user in a folder.

data "credhub_secrets" "users" {
  path = "${var.folder}/users"
}

ephemeral "credhub_secrets" "users" {
  cred_ids = data.credhub_secrets.users.ids
}

locals {
  users          = ephemeral.credhub_secrets.users.values
  usernames      = { for name, parts in data.credhub_secrets.users.public_parts : name => parts.username }
  user_revisions = { for name, secret in data.credhub_secrets.users.secrets : name => secret.revision }
}

resource "postgresql_role" "user" {
  for_each            = local.usernames
  name                = each.value
  login               = true
  password_wo         = local.users[each.key].password
  password_wo_version = local.user_revisions[each.key]
}

# Managed: one password for each tenant.

# A host goes through for_each again for each instance, which is far slower for a set than for a map.
locals {
  tenants = { for name in var.tenants : name => name }
}

resource "credhub_password" "tenant" {
  for_each        = local.tenants
  name            = "${var.folder}/tenants/${each.key}"
  rotate_interval = "90d"
}

ephemeral "credhub_secrets" "tenants" {
  cred_ids = { for key, secret in credhub_password.tenant : key => secret.id }
}

locals {
  tenant_passwords = ephemeral.credhub_secrets.tenants.values
  tenant_revisions = { for key, secret in credhub_password.tenant : key => secret.revision }
}

resource "postgresql_role" "tenant" {
  for_each            = local.tenants
  name                = each.key
  login               = true
  password_wo         = local.tenant_passwords[each.key]
  password_wo_version = local.tenant_revisions[each.key]
}
