# Save this as secrets.tfquery.hcl, and run: terraform query -generate-config-out=found.tf
list "credhub_password" "prod" {
  provider = credhub
  limit    = 1000 # Terraform's default is 100

  config {
    path = "/prod"
  }
}
