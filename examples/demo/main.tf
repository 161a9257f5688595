terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}

# Saved in state: which version is current, and its fingerprint.
data "credhub_password" "db" {
  name = "/demo/db/password"
}

# Never saved: the plaintext of exactly that version.
ephemeral "credhub_password" "db" {
  cred_id = data.credhub_password.db.id
}

# The consumer. Any write-only argument works the same way, such as aws_db_instance's password_wo.
resource "credhub_generic" "app_settings" {
  name            = "/demo/app/settings"
  type            = "json"
  data_json_wo    = { database = "app", password = ephemeral.credhub_password.db.password }
  data_wo_version = data.credhub_password.db.revision
}
