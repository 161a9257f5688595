import { setTimeout as sleep } from "node:timers/promises";
import test from "ava";
import { readEach } from "../../src/stores/bulk.js";
import { faultProxy, onceOn } from "../support/fault-proxy.js";
import { onEachStore } from "../support/matrix.js";
import { vaultFixture } from "../support/stores.js";
import { impatientReads, workspace } from "../support/workspace.js";

const numbers = (count) => Array.from({ length: count }, (_, index) => index);
const isRead = ({ method, url }) => method === "GET" && /\/data[/?]/.test(url);

const reads = (root) => `
data "credhub_value" "many" {
  count = 200
  name  = "${root}/read/\${count.index}"
}`;
const writes = (root) => `
resource "credhub_generic" "many" {
  count         = 25
  name          = "${root}/set/\${count.index}"
  type          = "value"
  data_value_wo = "value-\${count.index}"
}
resource "credhub_password" "many" {
  count = 25
  name  = "${root}/generated/\${count.index}"
}`;

async function prepare(t, { root, set, environment }) {
  await readEach(numbers(200), (index) => set(`${root}/read/${index}`, "value", "x"), 8);
  const proxy = await faultProxy(t, environment);
  return { proxy, ws: await workspace("tofu", proxy.environment, reads(root) + writes(root)) };
}

async function versionCounts({ root, versionCount }) {
  const names = numbers(25).flatMap((index) => [`${root}/set/${index}`, `${root}/generated/${index}`]);
  return [...new Set(await readEach(names, versionCount))];
}

onEachStore("200 reads and 50 writes ride out 503s, resets, a hang and lost replies", async (t, backend) => {
  const environment = { ...backend.environment, ...impatientReads };
  const { proxy, ws } = await prepare(t, { ...backend, environment });
  const hang = onceOn(isRead, "hang");
  const seen = new Set();
  let count = 0;
  proxy.fault = (request) => {
    if (++count % 5 === 0) return { status: 503 };
    if (request.isWrite) return count % 3 === 0 ? "lose-reply" : undefined;
    const isFirstTry = !seen.has(request.url);
    seen.add(request.url);
    return hang(request) ?? (isFirstTry && count % 7 === 0 ? "reset" : undefined);
  };

  t.regex((await ws.apply()).text, /50 added/);

  t.deepEqual(await versionCounts(backend), [1]);
  t.is(ws.state().resources.find(({ mode }) => mode === "data").instances.length, 200);
});

onEachStore(
  "a server that goes down costs the plan one round of retries, not one per read",
  async (t, { root, environment }) => {
    const proxy = await faultProxy(t, environment);
    proxy.fault = ({ url }) => !/info|oauth|mounts$/.test(url) && { status: 503 };
    // The retries run out before the time does, however slow the machine is.
    const ws = await workspace("tofu", proxy.environment, `provider "credhub" { timeout = "1h" }${reads(root)}`);

    // The plan mostly waits, so it stays outside the queue of programs.
    const { status, stderr } = await ws.start(["plan"]).finished;

    t.is(status, 1);
    t.deepEqual([...new Set(stderr.match(/^Error: .*/gm))], ["Error: The store is failing"]);
    // Ten reads run at once, each with at most ten attempts.
    t.true(proxy.requests.length <= 102, `${proxy.requests.length} requests`);
  },
);

test("a 3-second token outlasts a longer run", async (t) => {
  const backend = await vaultFixture.open(t);
  const { vault, folder } = backend;
  await vault.api("POST", `sys/auth/${folder}`, { type: "approle" });
  const token_policies = [await vault.policy({ [`secret/data/${folder}/*`]: ["create", "read"] })];
  await vault.api("POST", `auth/${folder}/role/app`, {
    role_id: "app",
    token_ttl: "3s",
    token_max_ttl: "3s",
    token_policies,
  });
  const VAULT_SECRET_ID = (await vault.api("POST", `auth/${folder}/role/app/secret-id`, {})).data.secret_id;
  const environment = { ...vault.located, VAULT_AUTH_MOUNT: folder, VAULT_ROLE_ID: "app", VAULT_SECRET_ID };
  const { proxy, ws } = await prepare(t, { ...backend, environment });
  const logins = () => proxy.requests.filter(({ url }) => url.endsWith("/login")).length;
  proxy.fault = async (request) => {
    // 200 reads, ten at a time, then take at least four seconds.
    if (isRead(request)) await sleep(200);
    // Only the first token is short, because a busy machine might let the next one expire before its first use.
    if (request.url.endsWith("/login") && logins() > 1)
      await vault.api("POST", `auth/${folder}/role/app`, { token_ttl: "1h", token_max_ttl: "1h" });
  };

  await ws.apply();

  t.deepEqual(await versionCounts(backend), [1]);
  t.true(logins() > 2);
});
