resource "credhub_password" "db" {
  name            = "/prod/db/password"
  length          = 40
  rotate_interval = "90d"
}

ephemeral "credhub_password" "db" {
  cred_id = credhub_password.db.id
}
