import {
  to = credhub_ssh.deploy
  id = "/prod/deploy/key"
}
