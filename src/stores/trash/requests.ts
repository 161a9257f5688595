import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isReservedName, nextNameOf, ownerOfTrash } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import { requireNoOwners } from "../owned-keys/owners.js";
import { suggestKeys } from "../owned-keys/suggestions.js";
import { inspectSibling, withStagedTrash } from "../staging/trash.js";
import type { Store } from "../store.js";
import { describeNothingInTrash } from "./errors.js";

export interface RestoreRequest {
  overwrite?: boolean | undefined;
  as?: string | undefined;
  /** With `whole`, `overwrite` may replace a map of which resources own keys. */
  whole?: boolean | undefined;
}

const adviceOnOwners =
  "Add --as OTHER to bring the trashed secret back under another name, or --overwrite --whole to replace their keys with it. " +
  "To restore one owner's keys, add --key.";

function validName(store: Store, name: string): string {
  const fault = store.rules.nameFault(name);
  if (fault) throw new StoreError("refused", `${quoted(name)} cannot be a secret's name. ${fault}`);
  return withLeadingSlash(name);
}

/** A listing of CredHub shows the trash's own name, so that is taken to mean its secret. */
const secretNamed = (store: Store, name: string) => validName(store, ownerOfTrash(name) ?? name);

/** The trash may hold keys of a secret and not the whole, and the message then says how to reach those. */
export async function describeEmptyTrash(store: Store, name: string, verb: "restore" | "purge"): Promise<string> {
  const commands = await suggestKeys(store, verb, name, (view) => withStagedTrash(view).inspect(name));
  return commands
    ? `The trash holds only keys of ${quoted(name)}, and not the whole secret. Run ${commands}.`
    : describeNothingInTrash(name);
}

/** A person who asks for a restore expects something in the trash, so an empty one is an error here. */
export async function restoreSecret(
  store: Store,
  givenName: string,
  { overwrite = false, as, whole }: RestoreRequest,
): Promise<{ from: string; versions: number; current: SecretVersion }> {
  const name = secretNamed(store, givenName);
  if (as !== undefined && isReservedName(as))
    throw new StoreError("refused", `${quoted(as)} ends in a suffix that is reserved. Give --as another name.`);
  const otherName = as === undefined ? undefined : validName(store, as);
  if (otherName && store.rules.nameKey(otherName) === store.rules.nameKey(name))
    throw new StoreError("refused", `--as names ${quoted(name)} itself, so nothing was restored. Leave out --as.`);
  const trash = withStagedTrash(store);
  const contents = await trash.inspect(name);
  if (!contents) throw new StoreError("not_found", await describeEmptyTrash(store, name, "restore"));
  const overwritten = { superseded: name, staged: nextNameOf(name), trashed: null, restoring: null }[contents.state];
  if (overwritten && !otherName && !whole) await requireNoOwners(store, [overwritten], adviceOnOwners);
  const current = await (otherName ? trash.restoreAs(name, otherName) : trash.restore(name, { overwrite }));
  return { from: name, versions: contents.versions, current };
}

/** A purge also clears the copies that a failed move to the trash left behind, which count as no versions. */
export async function purgeSecret(store: Store, givenName: string): Promise<{ name: string; versions: number }> {
  const name = secretNamed(store, givenName);
  const [own, staged] = await Promise.all([store.trash.inspect(name), inspectSibling(store, name)]);
  await withStagedTrash(store).purge(name);
  return { name, versions: (own?.versions ?? 0) + (staged?.versions ?? 0) };
}
