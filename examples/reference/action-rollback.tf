variable "good_version" {
  type    = string
  default = null
}

# terraform apply -invoke=action.credhub_rollback.db [-var good_version=ID]
action "credhub_rollback" "db" {
  config {
    name = "/prod/db/password"
    to   = var.good_version
  }
}
