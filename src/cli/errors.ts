import { EncryptionError } from "../encryption/errors.js";
import { errorCode } from "../http/errors.js";
import { UserError } from "../secrets/user-error.js";
import { StoreError } from "../stores/errors.js";
import { printProblem } from "./output.js";

/** Turns anything that was thrown into a message that is safe to print. */
export function explain(error: unknown): string {
  if (error instanceof UserError || error instanceof StoreError || error instanceof EncryptionError)
    return error.message;
  const name = error instanceof Error ? error.name : typeof error;
  return (
    `Unexpected ${name} (${errorCode(error)}). Please report this as a bug; ` +
    "the message is withheld in case it quotes a secret."
  );
}

/** A command that goes on after its failures reports them here, so that it still ends with status 1. */
export function printFailures(failures: unknown[]): void {
  for (const failure of failures) printProblem(explain(failure));
  if (failures.length > 0) process.exitCode = 1;
}
