data "credhub_generic" "db" {
  name = "/prod/db/connection"
}

ephemeral "credhub_generic" "db" {
  cred_id = data.credhub_generic.db.id
}

locals {
  host = ephemeral.credhub_generic.db.credential["host"]
}
