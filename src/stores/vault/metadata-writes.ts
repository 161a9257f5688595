import type { Reply } from "../../http/exchange.js";
import type { JsonObject } from "../../secrets/json.js";
import type { VaultClient } from "./client.js";
import type { Location } from "./mounts.js";
import { fetchMetadata } from "./reads.js";

type CustomMetadata = Record<string, string>;

interface MetadataChange {
  /** Vault replaces the whole map, so a change starts from the custom metadata as it was last read. */
  from: CustomMetadata | null | undefined;
  to(current: CustomMetadata): JsonObject;
  settings?: Record<string, number>;
  capability?: string;
}

const maxAttempts = 8;

const needsCurrentVersion = ({ status, body }: Reply) => status === 400 && body.includes("metadata check-and-set");

/**
 * Under `metadata_cas_required`, OpenBao takes a change only with the metadata's current version. Reading that needs a
 * grant of its own, so it is read only when the server asks for it.
 */
export async function changeMetadata(
  client: VaultClient,
  location: Location,
  { from, to, settings, capability }: MetadataChange,
): Promise<void> {
  let customMetadata = to(from ?? {});
  let condition = {};
  for (let attempt = 1; ; attempt++) {
    const body = { ...settings, ...condition, custom_metadata: customMetadata };
    const call = { method: "POST", path: location.at("metadata"), body, ...(capability ? { capability } : {}) };
    const reply = await client.send(call);
    if (!needsCurrentVersion(reply) || attempt === maxAttempts) {
      client.check(reply, call);
      return client.ownWrites.note(location.name, { customMetadata });
    }
    const current = await fetchMetadata(client, location);
    customMetadata = to(current?.custom_metadata ?? {});
    condition = { metadata_cas: current?.current_metadata_version ?? 0 };
  }
}
