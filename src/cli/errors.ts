import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";

/** A failure whose message was written for the user, and holds no secret. */
export class CommandError extends Error {}

export function fileError(action: "read" | "write", path: string, error: unknown): CommandError {
  return new CommandError(
    `Cannot ${action} ${quoted(path)} (${errorCode(error)}). Check the path and its permissions.`,
  );
}
