import {
  to = credhub_placeholder.stripe
  id = "/prod/stripe/api-key"
}
