resource "credhub_placeholder" "stripe" {
  name     = "/prod/stripe/api-key"
  metadata = { source = "the Stripe dashboard", owner = "payments" }
}
