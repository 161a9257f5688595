# Calls one module for each environment. If one role cannot be set, the other password is still published.

terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql", version = ">= 1.26" }
  }
}

variable "folder" {
  description = "Where the secrets live. On Vault, start with the mount: /secret/example."
  type        = string
  default     = "/example"
}

# Each has a block of its own. With for_each, Terraform would make every promotion wait for every role.
module "dev" {
  source = "./role"
  role   = "app_dev"
  secret = "${var.folder}/dev/db/password"
}

module "prod" {
  source = "./role"
  role   = "app_prod"
  secret = "${var.folder}/prod/db/password"
}
