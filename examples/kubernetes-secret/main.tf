# Keeps a Kubernetes secret in step with a generated password, which is in neither state nor plan.

terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    kubernetes = { source = "hashicorp/kubernetes", version = ">= 3.1" }
  }
}

# Reads KUBE_CONFIG_PATH, or KUBE_HOST and KUBE_TOKEN.
provider "kubernetes" {}

variable "folder" {
  description = "Where the secrets live. On Vault, start with the mount: /secret/example."
  type        = string
  default     = "/example"
}

resource "credhub_password" "session" {
  name            = "${var.folder}/app/session-key"
  rotate_interval = "30d"
}

ephemeral "credhub_password" "session" {
  cred_id = credhub_password.session.id
}

resource "kubernetes_secret_v1" "app" {
  metadata {
    name      = "app"
    namespace = "default"
  }

  data_wo          = { SESSION_KEY = ephemeral.credhub_password.session.password }
  data_wo_revision = credhub_password.session.revision
}
