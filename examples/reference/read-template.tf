data "credhub_template" "app" {
  format   = "yaml"
  paths    = ["/prod/app", "/prod"]
  template = <<-YAML
    database:
      user: ((db.username))
      password: ((db.password))
    tls: ((/shared/tls))
  YAML
}

ephemeral "credhub_template" "app" {
  format   = data.credhub_template.app.format
  template = data.credhub_template.app.template
  cred_ids = data.credhub_template.app.ids
}

locals {
  settings          = ephemeral.credhub_template.app.rendered
  settings_revision = data.credhub_template.app.revision
}
