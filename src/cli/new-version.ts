import type { ManagedSecret } from "../managed/secret.js";
import type { SecretVersion } from "../secrets/credential.js";
import { printable } from "../secrets/text.js";

/** The members that `--json` gives for every command that writes a version. None holds a value. */
export function newVersionJson(after: SecretVersion, before: SecretVersion | null) {
  const { name, type, id, createdAt } = after;
  return { name, type, id, version_created_at: createdAt, previous_id: before?.id ?? null };
}

export function printNewVersion({ name, id }: SecretVersion, isStaged: boolean): void {
  console.log(printable(isStaged ? `${name} has the staged version ${id}` : `${name} is at version ${id}`));
}

export function nextStep(isStaged: boolean, isAuthority: boolean): string {
  if (isAuthority) return "Whatever it signed must now be reissued, and whatever trusts it updated.";
  if (!isStaged) return "Run plan and apply to hand it to its consumers.";
  return (
    "Run plan and apply to hand it to its consumers and publish it. " +
    'If no resource stages it, run "credhub-tf promote".'
  );
}

export function adviseOnCopy({ store, owned }: ManagedSecret, { type }: SecretVersion): void {
  const { adviceOnCopy } = store.rules;
  if (adviceOnCopy && !owned && type !== "value" && type !== "json") console.error(adviceOnCopy);
}
