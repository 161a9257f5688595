resource "credhub_certificate" "web" {
  name               = "/prod/web/tls"
  ca                 = "/prod/ca"
  common_name        = "web.example.com"
  alternative_names  = ["web.example.com"]
  extended_key_usage = ["server_auth"]
  duration           = 90
  renew_before       = "30d"
}
