import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startDevServer } from "../src/dev-server/server.js";
import { marksFor, saveAdvisory } from "../src/managed/advisory.js";
import { ManagedSecret } from "../src/managed/secret.js";
import { readEach } from "../src/stores/bulk.js";
import { Environment } from "../src/stores/setting-sources.js";
import type { Store } from "../src/stores/store.js";
import { withStore } from "../src/stores/with-store.js";
import { measureCommand } from "./command.js";

const [path, secrets] = ["/secret/scheduled", 2000];

/** Each secret is stored as a resource with a schedule leaves it. The first is overdue from the start. */
async function fill(store: Store): Promise<void> {
  const indexes = Array.from({ length: secrets }, (_, index) => index);
  await readEach(indexes, async (index) => {
    const secret = new ManagedSecret({ store }, { name: `${path}/team-${index % 20}/secret-${index}` });
    const advisory = { resource: { rotate_interval: index === 0 ? "1ms" : "90d" } };
    const marks = marksFor(secret, false, advisory);
    const seen = await secret.look({ expectsNone: true });
    await secret.write(seen, { type: "password", parameters: {} }, { metadata: null, marks });
    if (!marks) await saveAdvisory(secret, false, advisory);
  });
}

async function measureOn(variables: Record<string, string>, folder: string) {
  await withStore(fill, new Environment({ HOME: folder, ...variables }));
  const overdue = await measureCommand(["status", "--path", path, "--overdue", "--json"], folder, variables);
  if (overdue.status !== 2 || JSON.parse(overdue.output).secrets.length !== 1)
    throw new Error(`status exited with ${overdue.status}, and did not find the one overdue secret`);
  const rotation = await measureCommand(["rotate", "--path", path], folder, variables);
  if (rotation.status !== 0 || !rotation.output.includes(`Secrets: ${secrets} rotated.`))
    throw new Error(`rotate exited with ${rotation.status}, and did not rotate every secret`);
  return { "status --overdue": overdue.figures, "rotate --path": rotation.figures };
}

/** The built commands run once on a real Vault and once on the dev server. The targets are 15 s and 60 s. */
export async function benchmarkGates(vaultVariables: Record<string, string>) {
  const server = await startDevServer({});
  const folder = mkdtempSync(join(tmpdir(), "credhub-tf-bench-"));
  try {
    const vault = await measureOn(vaultVariables, folder);
    return { secrets, vault, devServer: await measureOn({ ...server.environment }, folder) };
  } finally {
    await server.close();
    rmSync(folder, { recursive: true });
  }
}
