resource "credhub_password" "db" {
  name            = "/prod/db/password"
  length          = 40
  rotate_interval = "90d"
  on_destroy      = "trash"
}

ephemeral "credhub_password" "db" {
  cred_id = credhub_password.db.id
}
