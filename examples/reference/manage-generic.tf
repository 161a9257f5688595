variable "api_token" {
  type      = string
  ephemeral = true
}

resource "credhub_generic" "api" {
  name         = "/prod/api/connection"
  type         = "json"
  data_json_wo = { url = "https://api.example.com", token = var.api_token }
}
