import { DiagnosticError } from "../framework/diagnostics.js";
import { UserError } from "../secrets/user-error.js";
import { StoreError, type StoreErrorCode } from "../stores/errors.js";

const summaries: Record<StoreErrorCode, string> = {
  settings: "Invalid store settings",
  login: "Login failed",
  unreachable: "Cannot reach the store",
  untrusted: "Cannot trust the store",
  unavailable: "The store is failing",
  bad_reply: "Unexpected reply from the store",
  not_found: "Not found in the store",
  deleted: "Secret version deleted",
  destroyed: "Secret version destroyed",
  pruned: "Secret version pruned",
  forbidden: "Permission denied",
  conflict: "Conflict in the store",
  refused: "Request refused",
  mismatch: "name and cred_id disagree",
  protected: "State keys are protected",
  owned: "Another resource owns these keys",
  unsupported: "Not supported by this store",
};

export function explain(error: unknown): DiagnosticError | undefined {
  if (error instanceof UserError) return new DiagnosticError("Request refused", error.message);
  return error instanceof StoreError ? new DiagnosticError(summaries[error.code], error.message) : undefined;
}
