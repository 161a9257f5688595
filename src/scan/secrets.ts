import { namesAt } from "../managed/reading.js";
import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { isBookkeepingName, ownerOfKeysTrash, ownerOfNext, ownerOfTrash } from "../secrets/reserved-names.js";
import { sealedHintPieces } from "../secrets/sealed-hint.js";
import { UserError } from "../secrets/user-error.js";
import { readEach } from "../stores/bulk.js";
import { hasCode, type StoreError } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { HistoryEntry, Store } from "../stores/store.js";
import { NoVersionsError, readValue } from "../stores/unversioned.js";
import { isTooShort, Matcher } from "./matcher.js";
import { secretParts } from "./parts.js";
import { pathText, type Step } from "./places.js";
import { isCredentialName, isFoundAsWord } from "./short-values.js";

/** A selection says which secrets a scan looks for. */
export interface SecretSelection {
  path?: string[];
  /** Each entry is NAME or NAME#FIELD. */
  ignore?: string[];
  /** Only this many of each secret's newest versions are looked for. By default all are. */
  versions?: number;
}

/** A target is what a match stands for: one field of one version, or that version's signature. */
export interface Target {
  name: string;
  field: Step[];
  version: string;
  status: HistoryEntry["status"] | "trashed";
  isSignature: boolean;
  ignored: boolean;
}

/** Besides the store's secrets, a matcher knows any sealed object, any private key, and the values that a file marks. */
export type Sought = Target | "sealed" | "private_key" | "exposed";

/** A gap is something that was not looked for, which the report must own up to. */
export interface Gap {
  name: string;
  field?: Step[];
  version?: string;
  reason: "too_short" | "unreadable" | "deleted" | "history_unreadable" | "older_versions" | "ignored";
}

export interface Secrets {
  matcher: Matcher<Sought>;
  gaps: Gap[];
  /** These counts cover the secrets and versions that have a value that is looked for. */
  checked: { secrets: number; versions: number };
}

type Version = SecretVersion & Pick<HistoryEntry, "status">;

/** These failures concern one secret, so the scan goes on. Any other failure, such as an outage, ends it. */
const isUnreadable = (error: unknown): error is StoreError =>
  hasCode(error, "not_found", "forbidden", "deleted", "destroyed", "pruned", "refused");

const ifReadable = <T>(reading: Promise<T>) =>
  reading.catch((error: unknown) => (isUnreadable(error) ? undefined : Promise.reject(error)));

async function namesToScan(store: Store, paths: string[] | undefined): Promise<string[]> {
  if (!paths && !store.rules.listsRoot)
    throw new UserError("On Vault, say where the secrets are with --path, such as --path /secret/prod.");
  const names = new Map<string, string>();
  for (const path of (paths ?? ["/"]).map(withLeadingSlash)) {
    const listed = await namesAt(store, path);
    // A path that stands for nothing is reported as unreadable.
    for (const name of listed.length > 0 ? listed : [path]) names.set(store.rules.nameKey(name), name);
  }
  // Bookkeeping names are left out, because they hold only ids, which belong in state.
  return [...names.values()].filter((name) => !isBookkeepingName(name));
}

export async function readVersions(store: Store, name: string, limit: number, gaps: Gap[]): Promise<Version[]> {
  // Two extra versions are requested: a staged certificate can come before the current one, and one more shows whether
  // older versions exist.
  const history = await ifReadable(store.history(name, limit === Infinity ? undefined : limit + 2)).catch(
    (error: unknown) => {
      if (!(error instanceof NoVersionsError)) throw error;
    },
  );
  if (!history) {
    // Vault grants a secret's history apart from its value, and on some mounts keeps none.
    const current = await ifReadable(readValue(store, name));
    if (!current) gaps.push({ name, reason: "unreadable" });
    else if (current.id) gaps.push({ name, reason: "history_unreadable" });
    return current ? [{ ...current, status: "current" }] : [];
  }
  const wanted = history.filter(({ status }, index) => index < limit || status === "current");
  if (wanted.length < history.length) gaps.push({ name, reason: "older_versions" });

  const versions: Version[] = [];
  for (const { id, status, version: sent } of wanted) {
    const isGone = status === "deleted" || status === "destroyed";
    const version = isGone ? undefined : (sent ?? (await ifReadable(store.readVersion(id, name))));
    if (version) versions.push({ ...version, status });
    else gaps.push({ name, version: id, reason: isGone ? "deleted" : "unreadable" });
  }
  return versions.sort((a, b) => Number(b.status === "current") - Number(a.status === "current"));
}

/** A value that several versions share is reported for the first of them. The current version comes first. */
function addSecret(secrets: Secrets, versions: Version[], isIgnored: (name: string, field: Step[]) => boolean): void {
  const known = new Set<string>();
  let checkedVersions = 0;
  for (const version of versions) {
    const { name, id } = version;
    const status = ownerOfTrash(name) ? "trashed" : version.status;
    const targets = new Map<string, Target>();
    let isChecked = false;
    for (const part of secretParts(version)) {
      const { field, kind, text } = part;
      // The trash of owned keys records the id that they had. That id belongs in state, so it is not looked for.
      if (field[0] === "id" && ownerOfKeysTrash(name)) continue;
      const isSignature = kind === "signature";
      const ignored = isIgnored(name, field);
      const isCredential = version.type === "password" || isCredentialName(String(field.at(-1) ?? name));
      const isLeftOut = ignored || (isTooShort(text) && !isFoundAsWord(text, isCredential));
      isChecked ||= !isSignature && !isLeftOut;
      const place = `${isSignature} ${pathText(field)}`;
      if (known.has(`${place} ${text}`)) continue;
      known.add(`${place} ${text}`);

      const target = targets.get(place) ?? { name, field, version: id, status, isSignature, ignored };
      if (!targets.has(place) && !isSignature && isLeftOut)
        secrets.gaps.push({ name, field, version: id, reason: ignored ? "ignored" : "too_short" });
      targets.set(place, target);
      // An ignored value is added too, so that the report can redact it.
      secrets.matcher.add(part, target);
      if (isTooShort(text)) secrets.matcher.shortValues.add(text, target, isCredential);
    }
    if (isChecked) checkedVersions++;
  }
  secrets.checked.versions += checkedVersions;
  if (checkedVersions > 0) secrets.checked.secrets++;
}

/**
 * An entry of `ignore` covers a field if it names the field or its secret. A staged or trashed copy is also covered by
 * the entries for the secret that it was copied from.
 */
function entriesCovering(name: string, field: Step[]): string[] {
  const map = ownerOfKeysTrash(name);
  const original = map ?? ownerOfTrash(name) ?? ownerOfNext(name);
  // A trash of keys holds each copy under `trashed[N]`.
  const inherited = original ? entriesCovering(original, map ? field.slice(2) : field) : [];
  return [name, `${name}#${pathText(field)}`, ...inherited];
}

/** What is known without a store. */
export function noSecrets(): Secrets {
  const matcher = new Matcher<Sought>("private_key");
  for (const text of sealedHintPieces) matcher.addPhrase(text, "sealed");
  return { matcher, gaps: [], checked: { secrets: 0, versions: 0 } };
}

export async function loadSecrets(
  store: Store,
  { path, versions = Infinity, ignore = [] }: SecretSelection,
  startProgress: StartProgress,
): Promise<Secrets> {
  const secrets = noSecrets();
  const ignored = new Set(ignore.map((entry) => store.rules.nameKey(entry)));
  const isIgnored = (name: string, field: Step[]) =>
    entriesCovering(name, field).some((entry) => ignored.has(store.rules.nameKey(entry)));

  const names = await namesToScan(store, path);
  const progress = startProgress("Reading secrets", names.length);
  await readEach(names, async (name) => {
    addSecret(secrets, await readVersions(store, name, versions, secrets.gaps), isIgnored);
    progress.step();
  }).finally(progress.done);
  return secrets;
}
