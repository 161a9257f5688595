/**
 * A configuration names this schema to use the loopback pg backend. PostgreSQL refuses to create a schema whose name
 * starts with pg_, so a run without credhub-tf fails, and cannot start a plaintext state in some database.
 */
export const loopbackSchema = "pg_credhub_tf";

export const loopbackPgBlock = `backend "pg" { schema_name = "${loopbackSchema}" }`;
