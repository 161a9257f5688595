data "credhub_value" "token" {
  name = "/prod/api/token"
}

ephemeral "credhub_value" "token" {
  cred_id = data.credhub_value.token.id
}

locals {
  token          = ephemeral.credhub_value.token.value # for a write-only argument
  token_revision = data.credhub_value.token.revision   # for its *_wo_version
}

# One field of a structured secret.
ephemeral "credhub_value" "host" {
  name = "/prod/db/connection"
  key  = "host"
}
