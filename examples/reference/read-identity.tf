data "credhub_identity" "me" {
  lifecycle {
    postcondition {
      condition     = self.actor == "uaa-client:production"
      error_message = "Run this configuration as the production client."
    }
  }
}
