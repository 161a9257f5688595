import * as v from "valibot";
import { requireBulkSize } from "../bulk.js";
import type { VaultClient } from "./client.js";
import { isAbsence } from "./failures.js";

const listReply = v.union([
  v.object({ data: v.object({ keys: v.array(v.string()) }), warnings: v.nullish(v.array(v.string())) }),
  // For an empty folder, Vault sends only its warning that it ignored the paging parameters.
  v.object({ warnings: v.array(v.string()), data: v.nullish(v.strictObject({ keys: v.optional(v.never()) })) }),
]);

const ignoredLimit = /^Endpoint ignored these unrecognized parameters: \[.*\blimit\b/;

/**
 * The lister gives every key of one folder. Under a policy's `pagination_limit`, OpenBao cuts a list short and gives no
 * sign of it, so only an empty page ends the list. Vault has no pages, which shows when it warns that it ignored
 * `limit`, or else when it answers with the same keys again.
 */
export function keyLister(client: VaultClient): (path: string[]) => Promise<string[]> {
  let hasPages = true;

  async function page(path: string[], after: string | undefined): Promise<string[]> {
    // A limit of 0 asks for the largest page that the policy allows.
    const call = { path, query: { list: "true", ...(after ? { after } : {}), ...(hasPages ? { limit: "0" } : {}) } };
    const reply = await client.send(call);
    if (isAbsence(reply)) return [];
    const { data, warnings } = client.parse(listReply, client.check(reply, call));
    if (warnings?.some((warning) => ignoredLimit.test(warning))) hasPages = false;
    return data?.keys ?? [];
  }

  return async (path) => {
    const keys = new Set<string>();
    for (let after: string | undefined; ; ) {
      const found = await page(path, after);
      if (found.some((key) => keys.has(key))) hasPages = false;
      for (const key of found) keys.add(key);
      after = found.at(-1);
      if (!after || !hasPages) return [...keys];
      requireBulkSize(keys.size);
    }
  };
}
