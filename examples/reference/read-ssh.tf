data "credhub_ssh" "deploy" {
  name = "/prod/deploy/key"
}

ephemeral "credhub_ssh" "deploy" {
  cred_id = data.credhub_ssh.deploy.id
}

locals {
  authorized_key = data.credhub_ssh.deploy.public_key
  private_key    = ephemeral.credhub_ssh.deploy.private_key
}
