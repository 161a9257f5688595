import test from "ava";
import { readEach } from "../../src/stores/bulk.js";
import { faultProxy, onceOn } from "../support/fault-proxy.js";
import { cli } from "../support/process.js";
import { connect, credential } from "../support/stores.js";
import { startVault } from "../support/vault.js";
import { workspace } from "../support/workspace.js";

const vault = await startVault();
const isRead = ({ url }) => url.includes("/data/");

async function mountWith(mount, count) {
  await vault.api("POST", `sys/mounts/${mount}`, { type: "kv", options: { version: "2" } });
  await vault.ready(mount);
  const keys = Array.from({ length: count }, (_, index) => String(index));
  await readEach(keys, (value) => vault.api("POST", `${mount}/data/${value}`, { data: { value } }));
  return keys;
}

await mountWith("free", 6);

for (const [mount, headers, block] of [
  ["bare", false, {}],
  ["retry-after", true, { block_interval: "2s" }],
  ["blocking", false, { block_interval: "1s" }],
]) {
  test.serial(`a bulk read finishes under a real quota: ${mount}`, async (t) => {
    const keys = await mountWith(mount, 30);
    await vault.api("POST", "sys/quotas/config", { enable_rate_limit_response_headers: headers });
    await vault.api("POST", `sys/quotas/rate-limit/${mount}`, { path: mount, rate: 20, interval: "1s", ...block });
    const store = await connect(t, vault.environment);

    t.deepEqual(await readEach(keys, async (key) => (await store.read(`/${mount}/${key}`)).value.reveal()), keys);
  });
}

test("a command says on standard error that it is waiting", async (t) => {
  const proxy = await faultProxy(t, vault.environment);
  proxy.fault = onceOn(isRead, { status: 429 });

  const { status, stderr } = await cli(["status", "--path", "/free"], { env: proxy.environment });

  t.is(status, 0);
  t.regex(stderr, /^credhub-tf: Waiting for Vault's rate limit/);
});

test("the provider logs that it waits, and warns once", async (t) => {
  const proxy = await faultProxy(t, vault.environment);
  let refusals = 3;
  proxy.fault = (request) => isRead(request) && refusals-- > 0 && { status: 429 };
  const hcl = [0, 1, 2].map((index) => `data "credhub_value" "v${index}" { name = "/free/${index}" }`).join("\n");
  const space = await workspace("tofu", { ...proxy.environment, TF_LOG_PROVIDER: "warn" }, hcl);

  const { stdout, stderr } = await space.plan();

  t.is(stdout.match(/Warning: Waiting for Vault's rate limit/g).length, 1);
  t.notRegex(stdout, /more similar warning/);
  t.regex(stderr, /\[WARN\].*Waiting for Vault's rate limit/);
});

test("a wait that is too long fails every read, and a later read tries again", async (t) => {
  const proxy = await faultProxy(t, vault.environment);
  const store = await connect(t, proxy.environment);
  proxy.fault = (request) => isRead(request) && { status: 429, headers: { "retry-after": "3600" } };

  await readEach([0, 1, 2], (key) => t.throwsAsync(store.read(`/free/${key}`), { message: /within 10 minutes/ }));
  proxy.fault = () => undefined;

  t.is((await store.read("/free/0")).value.reveal(), "0");
});

test("VAULT_RATE_LIMIT holds back what exceeds the burst, until the run is interrupted", async (t) => {
  const proxy = await faultProxy(t, vault.environment);
  const run = new AbortController();
  // The burst covers the list of mounts and two reads. The next request would be due in three hours.
  const store = await connect(t, { ...proxy.environment, VAULT_RATE_LIMIT: "0.0001:3" }, {}, { signal: run.signal });

  const reads = [0, 1, 2, 3].map((key) => store.read(`/free/${key}`));
  const outcomes = Promise.allSettled(reads);
  await Promise.all(reads.slice(0, 2));
  run.abort();

  t.deepEqual(
    (await outcomes).map(({ status }) => status),
    ["fulfilled", "fulfilled", "rejected", "rejected"],
  );
  t.is(proxy.requests.length, 3);
  await t.throwsAsync(connect(t, { ...vault.environment, VAULT_RATE_LIMIT: "fast" }), {
    message: /^VAULT_RATE_LIMIT must/,
  });
});

test("the furthest X-Vault-Index goes with later requests", async (t) => {
  const proxy = await faultProxy(t, vault.environment);
  const store = await connect(t, proxy.environment);
  const index = (position) => Buffer.from(`v1:cluster:${position}:0:signature`).toString("base64");
  const positions = [9, 10, 8];
  proxy.fault = ({ isWrite }) =>
    isWrite && ((reply) => ({ ...reply, headers: { "x-vault-index": index(positions.shift()) } }));

  for (const name of ["a", "b", "c"])
    await store.write(`/secret/${name}`, credential("value", "x"), { replaces: null, metadata: null });
  await store.read("/secret/a");

  t.is(proxy.requests.at(-1).headers["x-vault-index"], index(10));
});
