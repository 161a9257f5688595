import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sealEnvelope } from "../../src/encryption/envelope.js";
import { secretKey } from "../../src/encryption/secret-key.js";
import { Environment } from "../../src/stores/setting-sources.js";
import { withStore } from "../../src/stores/with-store.js";
import { temporaryFolder } from "./process.js";

/** The state is encrypted under a new key of its own, as the state of another project would be. */
export async function otherState({ root, environment }, outputs) {
  const keyName = `${root}/other-state-key`;
  const dataKey = await withStore((store) => secretKey(store, keyName).init(), new Environment(environment));
  const identity = { serial: 7, lineage: "other" };
  const bytes = sealEnvelope(Buffer.from(JSON.stringify({ version: 4, ...identity, outputs })), dataKey, identity);
  const path = join(temporaryFolder(), "other.tfstate");
  writeFileSync(path, bytes);
  return { keyName, path, bytes };
}
