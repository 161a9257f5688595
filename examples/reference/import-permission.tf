import {
  to = credhub_permission.web
  id = "6f1c2a9e-4b7d-4e53-9a08-d3c5b1e7f240"
}
