terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}

# The block is optional: variables can supply every setting.
provider "credhub" {
  credhub_server = "https://credhub.example.com:8844"
  client_id      = "terraform" # its secret comes from CREDHUB_SECRET
}
