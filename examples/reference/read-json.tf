data "credhub_json" "db" {
  name = "/prod/db/connection"
}

ephemeral "credhub_json" "db" {
  cred_id = data.credhub_json.db.id
}

locals {
  port = ephemeral.credhub_json.db.data.port
  text = ephemeral.credhub_json.db.json
}
