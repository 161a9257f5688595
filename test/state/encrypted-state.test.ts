import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { Keyring } from "../../src/encryption/keyring.js";
import { EncryptedState } from "../../src/state/backend/encrypted-state.js";
import { fileLocation } from "../../src/state/locations/file-location.js";
import { httpLocation } from "../../src/state/locations/http-location.js";
import { rewrite } from "../../src/state/rewrite.js";
import { encryptFile } from "../../src/state/state-file.js";
import { MemoryServer } from "../simulation/stores/server.js";
import { temporaryFolder } from "../support/process.js";
import { stateServer } from "../support/state-server.js";

const primary = { kind: "name", name: "/secret/key" };
const keyring = new Keyring(new MemoryServer("vault").store, { primary, readable: [], restored: false });
const dataKey = await keyring.primary.init();

const state = (serial, text = "") => Buffer.from(JSON.stringify({ version: 4, serial, lineage: "one", text }));
const runOn = (location) => new EncryptedState(location, keyring, dataKey, { force: false, mustSave: true });

/** The server has no lock address, so nothing keeps two runs apart. */
async function withoutLocks(t) {
  const server = await stateServer(t);
  function open(variables = {}) {
    const location = httpLocation(`${server.url}/app`, { ...server.credentials, ...variables }, "");
    t.teardown(location.close);
    return location;
  }
  return { server, open };
}

const locations = {
  http: async (t) => (await withoutLocks(t)).open,
  async file() {
    const path = join(temporaryFolder(), "state");
    return () => fileLocation(path);
  },
};

for (const [name, prepare] of Object.entries(locations)) {
  test(`${name}: a run never replaces what another wrote meanwhile, however high its serial gets`, async (t) => {
    const open = await prepare(t);
    const [first, second] = [runOn(open()), runOn(open())];
    await first.write(state(1), null);
    await second.read();
    await first.write(state(2, "first"), null);

    await t.throwsAsync(second.write(state(2, "second"), null), { message: /has the serial 2/ });
    await t.throwsAsync(second.write(state(3, "second"), null), { message: /Someone else changed the stored state/ });

    t.deepEqual(await second.read(), state(2, "first"));
    await t.notThrowsAsync(second.write(state(3, "after reading"), null));
  });
}

test("a write that landed although it failed does not stand in the way of the next", async (t) => {
  const location = (await locations.file())();
  let fails = true;
  async function write(...args) {
    await location.write(...args);
    if (fails) throw new Error("lost");
  }
  const run = runOn({ ...location, write });

  await t.throwsAsync(run.write(state(1), null), { message: "lost" });
  fails = false;
  await run.write(state(2), null);

  t.deepEqual(await run.read(), state(2));
});

test("a state opens and is replaced after a server has written its JSON anew", async (t) => {
  const { server, open } = await withoutLocks(t);
  const run = runOn(open());
  // The state takes several of the slices in which it is decrypted.
  const large = (serial) => state(serial, "x".repeat(300_000));
  const spellings = [
    (text) => text.replaceAll("/", "\\/"),
    (text) => text.replaceAll("+", "\\u002B"),
    (text) => JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(text)).sort()), null, 2),
  ];

  for (const [serial, respell] of spellings.entries()) {
    await run.write(large(serial), null);
    server.states.set("/app", Buffer.from(respell(String(server.states.get("/app")))));
    t.true((await runOn(open()).read()).equals(large(serial)));
  }
});

test("an encrypted file that an editor gave a byte-order mark is not encrypted a second time", (t) => {
  const saved = Buffer.from(`\uFEFF${encryptFile(state(1), dataKey)}`);

  t.deepEqual(encryptFile(saved, dataKey), saved);
});

test("a failed read is not taken for no state, and half of a pair of settings is refused", async (t) => {
  const { server, open } = await withoutLocks(t);
  server.fault = () => 500;

  await t.throwsAsync(runOn(open()).read(), { message: /answered HTTP 500 to a read/ });
  for (const name of ["TF_HTTP_LOCK_ADDRESS", "TF_HTTP_CLIENT_CERTIFICATE_PEM"])
    t.throws(() => open({ [name]: server.url }), { message: new RegExp(`^${name} is set alone`) });
});

test("a file starts private and keeps the permissions that it is given, until it holds plaintext", async (t) => {
  const path = join(temporaryFolder(), "state");
  const modeOf = (file) => statSync(file).mode & 0o777;
  const run = runOn(fileLocation(path));
  await run.write(state(1), null);
  t.is(modeOf(path), 0o600);

  chmodSync(path, 0o660);
  await run.write(state(2), null);
  t.deepEqual([path, `${path}.backup`].map(modeOf), [0o660, 0o660]);

  await rewrite(fileLocation(path), keyring, { toPlaintext: true });
  t.deepEqual([readFileSync(path), modeOf(path)], [state(2), 0o600]);
});
