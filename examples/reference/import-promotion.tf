import {
  to = credhub_promotion.db
  id = "/prod/db/password"
}
