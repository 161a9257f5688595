import {
  to = credhub_user.app
  id = "/prod/db/app"
}
