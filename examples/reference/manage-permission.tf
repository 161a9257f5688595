resource "credhub_permission" "web" {
  path       = "/prod/web/*"
  actor      = "uaa-client:web"
  operations = ["read"]
}
