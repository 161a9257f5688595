data "credhub_versions" "db" {
  name  = "/prod/db/password"
  limit = 5
}

output "recent_versions" {
  value = data.credhub_versions.db.versions
}
