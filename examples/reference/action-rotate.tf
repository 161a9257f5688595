# On request: terraform apply -invoke=action.credhub_rotate.db
action "credhub_rotate" "db" {
  config {
    name = "/prod/db/password"
  }
}

# Or by itself, whenever the list of people who know the password changes.
resource "terraform_data" "operators" {
  input = ["operator-1", "operator-2"]

  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.credhub_rotate.db]
    }
  }
}
