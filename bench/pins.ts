import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startDevServer } from "../src/dev-server/server.js";
import type { SecretVersion } from "../src/secrets/credential.js";
import { revisionOf, versionFingerprint } from "../src/secrets/fingerprint.js";
import { readEach } from "../src/stores/bulk.js";
import { Environment } from "../src/stores/setting-sources.js";
import { withStore } from "../src/stores/with-store.js";
import { measureCommand } from "./command.js";

const [states, pinsEach, secrets] = [500, 200, 2000];

/** The data source has every attribute that the provider saves for it. */
function dataSource(version: SecretVersion, index: number) {
  const fingerprint = versionFingerprint(version);
  const sealed = { value: { fingerprint }, type: ["object", { fingerprint: "string" }] };
  const attributes = {
    ...{ allow_missing: null, cred_id: null, key: null, plaintext_in_state: null, versions_back: null },
    ...{ id: version.id, name: version.name, type: version.type, version_created_at: version.createdAt },
    ...{ exists: true, metadata: {}, fingerprint, revision: revisionOf(fingerprint), password: sealed },
  };
  return {
    mode: "data",
    type: "credhub_password",
    name: `secret_${index}`,
    provider: 'provider["terraform.local/local/credhub"]',
    instances: [{ schema_version: 0, attributes, sensitive_attributes: [[{ type: "get_attr", value: "password" }]] }],
  };
}

/** One secret gets a new version after the states are written. The result is how many pins that leaves behind. */
function prepare(folder: string, environment: Environment): Promise<number> {
  return withStore(async (store) => {
    const generate = (name: string) =>
      store.generator.generate(name, { type: "password", parameters: {} }, { replaces: null, metadata: null });
    const names = Array.from({ length: secrets }, (_, index) => `/bench/secret-${index}`);
    const blocks = (await readEach(names, generate)).map(dataSource);
    for (let index = 0; index < states; index++) {
      const first = (index * pinsEach) % secrets;
      const state = { version: 4, serial: 1, lineage: "bench", resources: blocks.slice(first, first + pinsEach) };
      mkdirSync(join(folder, `unit-${index}`));
      writeFileSync(join(folder, `unit-${index}`, "terraform.tfstate"), JSON.stringify(state, null, 2));
    }
    await store.generator.regenerate("/bench/secret-0");
    return (states * pinsEach) / secrets;
  }, environment);
}

/** The built command runs once against the dev server. The targets are 10 s, and one request for each secret. */
export async function benchmarkPins() {
  let requests = 0;
  const server = await startDevServer({ onRequest: () => requests++ });
  const folder = mkdtempSync(join(tmpdir(), "credhub-tf-bench-"));
  const env = { HOME: folder, ...server.environment };
  try {
    const behind = await prepare(folder, new Environment(env));
    requests = 0;
    const { output, status, figures } = await measureCommand(["pins", "."], folder, server.environment);
    const totals = `Pins: ${states * pinsEach - behind} current, ${behind} behind.`;
    if (status !== 2 || !output.includes(totals)) throw new Error(`pins exited with ${status}, without "${totals}"`);
    return { states, pinsEach, secrets, requests, ...figures };
  } finally {
    await server.close();
    rmSync(folder, { recursive: true });
  }
}
