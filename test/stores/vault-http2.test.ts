import { createServer, connect as dial } from "node:net";
import test from "ava";
import { readEach } from "../../src/stores/bulk.js";
import { listen } from "../support/fault-proxy.js";
import { until } from "../support/process.js";
import { connect, credential } from "../support/stores.js";
import { startVault } from "../support/vault.js";

const vault = await startVault({ tls: true });
const create = (store, name) => store.write(name, credential("value", name), { replaces: null, metadata: null });

/** The relay passes bytes on without reading them, so the store agrees on a protocol with Vault itself. */
async function relayed(t) {
  const connections = [];
  const relay = createServer((client) => {
    const server = dial(Number(new URL(vault.url).port), "127.0.0.1");
    for (const socket of [client, server]) socket.on("error", () => {});
    client.on("close", () => server.destroy());
    client.pipe(server).pipe(client);
    connections.push({ client, server });
  });
  const VAULT_ADDR = `https://127.0.0.1:${await listen(t, relay)}`;
  return { connections, store: await connect(t, { ...vault.environment, VAULT_ADDR }) };
}

test("writes and reads at once share one connection to a real Vault", async (t) => {
  const { store, connections } = await relayed(t);
  const names = Array.from({ length: 30 }, (_, index) => `/secret/many/${index}`);

  await readEach(names, (name) => create(store, name));

  t.deepEqual(await readEach(names, async (name) => (await store.read(name)).value.reveal()), names);
  t.is(connections.length, 1);
});

test("writes whose connection is lost after Vault has taken them land once each", async (t) => {
  const { store, connections } = await relayed(t);
  await create(store, "/secret/lost/first");
  const [{ client, server }] = connections;
  const keys = ["a", "b", "c"];
  const newest = (key) =>
    vault.api("GET", `secret/metadata/lost/${key}`).then(
      ({ data }) => data.current_version,
      () => 0,
    );
  server.unpipe();

  const writing = readEach(keys, (key) => create(store, `/secret/lost/${key}`));
  for (const key of keys) await until(() => newest(key));
  client.destroy();

  await writing;
  t.deepEqual(await Promise.all(keys.map(newest)), [1, 1, 1]);
  t.is(connections.length, 2);
});
