resource "credhub_placeholder" "stripe" {
  name       = "/prod/stripe/api-key"
  metadata   = { source = "the Stripe dashboard", owner = "payments" }
  on_destroy = "trash"
}
