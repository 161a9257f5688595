import { EncryptionError } from "../encryption/errors.js";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { StoreError } from "../stores/errors.js";

/** A failure whose message was written for the user, and holds no secret. */
export class CommandError extends Error {}

export function fileError(action: "read" | "write", path: string, error: unknown): CommandError {
  return new CommandError(
    `Cannot ${action} ${quoted(path)} (${errorCode(error)}). Check the path and its permissions.`,
  );
}

export function explain(error: unknown): string {
  if (error instanceof CommandError || error instanceof StoreError || error instanceof EncryptionError)
    return error.message;
  const name = error instanceof Error ? error.name : typeof error;
  return `Unexpected ${name} (${errorCode(error)}). Please report this as a bug; the message is withheld in case it quotes a secret.`;
}
