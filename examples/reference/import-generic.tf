import {
  to = credhub_generic.api
  id = "/prod/api/connection"
}
