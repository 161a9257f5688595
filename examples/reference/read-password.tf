data "credhub_password" "db" {
  name = "/prod/db/password"
}

ephemeral "credhub_password" "db" {
  cred_id = data.credhub_password.db.id
}

locals {
  password          = ephemeral.credhub_password.db.password # for a write-only argument
  password_revision = data.credhub_password.db.revision      # for its *_wo_version
}

# The version before the current one, if there is one.
data "credhub_password" "previous" {
  name          = "/prod/db/password"
  versions_back = 1
  allow_missing = true
}
