resource "credhub_ssh" "deploy" {
  name        = "/prod/deploy/key"
  ssh_comment = "deploy"
}
