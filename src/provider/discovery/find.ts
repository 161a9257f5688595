import type { Call, Found } from "../../framework/definitions.js";
import type { Diagnostics } from "../../framework/diagnostics.js";
import type { CredentialType } from "../../secrets/credential.js";
import { isReservedName, nextNameOf, recordNameOf } from "../../secrets/reserved-names.js";
import { isStateKey } from "../../secrets/state-key.js";
import { printable, quoted } from "../../secrets/text.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode } from "../../stores/errors.js";
import type { CurrentVersion } from "../../stores/store.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { quotedList } from "../lifecycle/notices.js";
import { importVersion } from "../lifecycle/refresh.js";
import { connected, type Session, secretAt } from "../session.js";

interface Search {
  path: string;
  types: (CredentialType | undefined)[];
  limit: number;
}

const maxNamesShown = 5;

/** A query finds only secrets that this kind could import, and gives each the attributes of its import. */
export async function findSecrets(kind: ResourceKind, search: Search, call: Call & Session): Promise<Found[]> {
  const { path, types, limit } = search;
  const versions = (await readBelow(path, call)).filter(
    ({ version }) => types.includes(version.type) && !isStateKey(version),
  );
  if (versions.length > limit) {
    call.report.warn(
      `Not every ${kind.name} is listed`,
      `There are ${versions.length} below ${quoted(path)}, and the list block's limit is ${limit}. ` +
        "Raise limit to see them all.",
    );
  }
  return readEach(versions.slice(0, limit), async (found) => ({
    displayName: printable(found.version.name),
    attributes: (await importVersion(kind, found.version.name, found, call)).computed,
  }));
}

/** Every secret is read, because a listing does not tell types. The list blocks of one query share those reads. */
async function readBelow(
  path: string,
  call: Call & Session,
): Promise<{ version: CurrentVersion; isStaged: boolean }[]> {
  const { store } = connected(call);
  const listed = new Set(await store.list(path));
  const names = [...listed].filter((name) => !isReservedName(name));
  async function read(name: string) {
    const staged = listed.has(recordNameOf(name)) || listed.has(nextNameOf(name));
    const { published, isStaged } = await secretAt({ name }, call).look({ staged });
    return published && { version: published, isStaged };
  }
  // Hosts convert all text to NFC, after which a name in another form would no longer find its secret.
  const isUsable = (name: string) => !store.rules.nameFault(name) && name === name.normalize();
  const forbidden: string[] = [];
  const versions = await readEach(names.filter(isUsable), (name) =>
    read(name).catch((error: unknown) => {
      if (!hasCode(error, "forbidden")) throw error;
      forbidden.push(name);
      return null;
    }),
  );
  warnOfLeftOut(forbidden.sort(), "This identity may not read them. Grant read to have them listed.", call.report);
  warnOfLeftOut(
    names.filter((name) => !isUsable(name)),
    "A resource cannot have such a name: it is not valid, or not in Unicode's composed form. " +
      "Copy each to another name.",
    call.report,
  );
  return versions.filter((version) => version !== null);
}

function warnOfLeftOut(names: string[], reason: string, report: Diagnostics): void {
  if (names.length === 0) return;
  report.warn("Some secrets are left out", `${quotedList(names, maxNamesShown)}. ${reason}`);
}
