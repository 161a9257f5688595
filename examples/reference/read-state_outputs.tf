data "credhub_state_outputs" "database" {
  address   = "s3://acme-state/database/terraform.tfstate"
  workspace = terraform.workspace
  key_name  = "/tofu/state-key"
}

ephemeral "credhub_state_outputs" "database" {
  address   = data.credhub_state_outputs.database.address
  workspace = data.credhub_state_outputs.database.workspace
  key_name  = data.credhub_state_outputs.database.key_name
  serial    = data.credhub_state_outputs.database.serial
}

locals {
  host     = data.credhub_state_outputs.database.outputs.host
  password = ephemeral.credhub_state_outputs.database.outputs.password
}
