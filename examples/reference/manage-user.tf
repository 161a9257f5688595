resource "credhub_user" "app" {
  name            = "/prod/db/app"
  username        = "app"
  rotate_interval = "90d"
}
