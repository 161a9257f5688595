data "credhub_secrets" "app" {
  path = "/prod/app"
}

ephemeral "credhub_secrets" "app" {
  cred_ids = data.credhub_secrets.app.ids
}

locals {
  password          = ephemeral.credhub_secrets.app.values["/prod/app/password"]
  password_revision = data.credhub_secrets.app.secrets["/prod/app/password"].revision
  folder_revision   = data.credhub_secrets.app.revision
}
