data "credhub_user" "admin" {
  name = "/prod/db/admin"
}

ephemeral "credhub_user" "admin" {
  cred_id = data.credhub_user.admin.id
}

locals {
  username = data.credhub_user.admin.username
  password = ephemeral.credhub_user.admin.password
}
