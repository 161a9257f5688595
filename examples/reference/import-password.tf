import {
  to = credhub_password.db
  id = "/prod/db/password"
}
