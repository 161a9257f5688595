resource "credhub_promotion" "db" {
  cred_id = credhub_password.staged.id
  # List here each resource that must have the new password before anyone reads it by name:
  # depends_on = [postgresql_role.app]
}

resource "credhub_password" "staged" {
  name            = "/prod/db/password"
  rotate_interval = "90d"
  staged          = true
}
