import {
  to = credhub_certificate.web
  id = "/prod/web/tls"
}
