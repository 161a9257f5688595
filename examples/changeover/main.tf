# A server accepts the current password and the one before it, so clients can change over at their own pace.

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

variable "accept_previous" {
  description = "Set to false once every client has the new password."
  type        = bool
  default     = true
}

resource "credhub_password" "api" {
  name            = "${var.folder}/api/password"
  rotate_interval = "30d"
}

# depends_on makes this wait for a rotation in the same apply.
data "credhub_password" "previous" {
  name          = credhub_password.api.name
  versions_back = 1
  allow_missing = true
  depends_on    = [credhub_password.api]
}

ephemeral "credhub_password" "current" {
  cred_id = credhub_password.api.id
}

ephemeral "credhub_password" "previous" {
  cred_id       = data.credhub_password.previous.id
  allow_missing = true
}

# What the server reads.
resource "credhub_generic" "accepted" {
  name = "${var.folder}/api/accepted"
  type = "json"
  data_json_wo = {
    passwords = compact([
      ephemeral.credhub_password.current.password,
      var.accept_previous ? ephemeral.credhub_password.previous.password : null,
    ])
  }
}
