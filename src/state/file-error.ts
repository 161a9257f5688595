import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

export function fileError(action: "read" | "write", path: string, error: unknown): UserError {
  return new UserError(`Cannot ${action} ${quoted(path)} (${errorCode(error)}). Check the path and its permissions.`);
}
