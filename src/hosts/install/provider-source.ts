export const defaultSource = "terraform.local/local/credhub";
