import * as v from "valibot";
import { namesAt } from "../../../managed/reading.js";
import { withLeadingSlash } from "../../../secrets/credential.js";
import { isReservedName } from "../../../secrets/reserved-names.js";
import { quoted } from "../../../secrets/text.js";
import { StoreError } from "../../errors.js";
import type { Store } from "../../store.js";
import type { VaultClient } from "../client.js";
import { listMounts } from "../mount-list.js";
import { segmentsOf } from "../mounts.js";

const mountsReply = v.object({ data: v.object({ secret: v.record(v.string(), v.object({ type: v.string() })) }) });

/** With no path given, the search needs a single KV mount, because guessing among several could leave a leaf behind. */
export async function onlyMount(client: VaultClient): Promise<string> {
  const reply = await client.expect(listMounts);
  const mounts = Object.entries(client.parse(mountsReply, reply).data.secret)
    .filter(([, { type }]) => ["kv", "generic"].includes(type))
    .map(([path]) => `/${segmentsOf(path).join("/")}`)
    .sort();
  if (mounts[0] && mounts.length === 1) return mounts[0];
  throw new StoreError(
    "refused",
    `Vault does not record what a CA has signed, and has several KV mounts: ${mounts.map(quoted).join(", ")}. ` +
      "Give --path for each place that may hold this CA's certificates.",
  );
}

export async function namesToSearch(store: Store, paths: string[]): Promise<string[]> {
  const names: string[][] = [];
  for (const path of paths) {
    const found = await namesAt(store, path);
    // A misspelt path must not pass for one without certificates.
    if (found.length === 0)
      throw new StoreError("refused", `${quoted(withLeadingSlash(path))} holds no secrets. Check --path.`);
    names.push(found);
  }
  return names.flat().filter((name) => !isReservedName(name));
}
