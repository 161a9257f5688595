import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sealEnvelope } from "../../src/encryption/envelope.js";
import { secretKey } from "../../src/encryption/secret-key.js";
import { Environment } from "../../src/stores/setting-sources.js";
import { withStore } from "../../src/stores/with-store.js";
import { temporaryFolder } from "./process.js";

/** An encrypted state with these outputs, under a new key, as a file and as bytes. */
export async function otherState({ root, environment }, outputs) {
  const keyName = `${root}/other-state-key`;
  const dataKey = await withStore((store) => secretKey(store, keyName).init(), new Environment(environment));
  const identity = { serial: 7, lineage: "other" };
  const bytes = sealEnvelope(Buffer.from(JSON.stringify({ version: 4, ...identity, outputs })), dataKey, identity);
  const path = join(temporaryFolder(), "other.tfstate");
  writeFileSync(path, bytes);
  return { keyName, path, bytes };
}
