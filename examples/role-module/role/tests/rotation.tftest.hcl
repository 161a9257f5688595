# Run in the module's folder: credhub-tf dev-server -- tofu test
# The dev server stands in for the store, and a mock for the database.

mock_provider "postgresql" {}

variables {
  role   = "app"
  secret = "/test/db/password"
}

run "create" {
  assert {
    condition     = postgresql_role.this.password_wo_version == tostring(credhub_password.this.revision)
    error_message = "The role does not follow the password's revision."
  }
}

run "rotate" {
  variables {
    rotation_triggers = { after = run.create.fingerprint }
  }

  assert {
    condition     = output.fingerprint != var.rotation_triggers.after
    error_message = "No new password was published."
  }
}
