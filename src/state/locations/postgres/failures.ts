import pg from "pg";
import { EncryptionError } from "../../../encryption/errors.js";
import { errorCode, fromSystemError } from "../../../http/errors.js";
import { PermanentError } from "../location.js";

/** The cause may pass, so another attempt is worth making. */
export class TransientError extends EncryptionError {}

const checkLogin = "Check the user and the password, and the server's pg_hba.conf.";

/** The server's own text is never shown, because it can quote a statement's values. */
const byStateCode = new Map([
  ["28P01", `PostgreSQL refused the login. ${checkLogin}`],
  ["28000", `PostgreSQL refused the login. ${checkLogin}`],
  ["3D000", "The database does not exist. Check its name."],
  [
    "42501",
    "PostgreSQL denied permission. " +
      "The role needs USAGE on the schema and on the sequence public.global_states_id_seq, " +
      "and SELECT, INSERT, UPDATE and DELETE on the table, or the right to create them.",
  ],
  ["42703", "The table does not have the pg backend's columns. Check schema_name and table_name."],
  ["25006", "The database is read-only. Connect to the primary server."],
  ["53100", "The database's disk is full. Free some space."],
]);

// These are the classes of a broken connection, a rollback, a shortage, and a shutdown or a cancelled statement.
const passingClasses = /^(08|40|53|57)/;

export const hasStateCode = (error: unknown, ...codes: string[]) =>
  error instanceof pg.DatabaseError && codes.includes(errorCode(error));

export function postgresFailure(error: unknown, port: number | undefined): EncryptionError {
  if (error instanceof EncryptionError) return error;
  // A mistyped URL can put part of a password where the host belongs, so only the port is named.
  const server = port ? `port ${port}` : "its port";
  const code = errorCode(error);
  if (error instanceof pg.DatabaseError) {
    const shown = /^\w{5}$/.test(code) ? code : "unknown";
    const message = byStateCode.get(code) ?? `PostgreSQL failed with the SQLSTATE ${shown}. Check the server's log.`;
    return passingClasses.test(code) ? new TransientError(message) : new PermanentError(message);
  }
  // The library's own errors have no codes, so they are told apart by their text.
  const text = error instanceof Error ? error.message : "";
  if (text.includes("does not support SSL"))
    return new PermanentError(
      `PostgreSQL on ${server} does not offer TLS. If that is intended, set PGSSLMODE=disable.`,
    );
  if (/password must be|SASL/.test(text)) return new PermanentError("PostgreSQL asks for a password. Set PGPASSWORD.");
  if (["untrusted", "handshake"].includes(fromSystemError(error, server).fault))
    return new PermanentError(
      `TLS with PostgreSQL on ${server} failed (${code}). Check PGSSLROOTCERT and the host's name.`,
    );
  return new TransientError(
    `The connection to PostgreSQL on ${server} failed (${code}). Check the server and the network.`,
  );
}
