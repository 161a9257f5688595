import { readdirSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import test from "ava";
import { Keyring } from "../../src/encryption/keyring.js";
import { parseStateFile } from "../../src/state/state-file.js";
import { encryptedWorkspace, keyKinds } from "../support/encryption.js";

const stateText = (serial, size = 10) =>
  JSON.stringify({ version: 4, serial, lineage: "one", outputs: { filler: String(serial % 10).repeat(size) } });

/** Our backend runs a stand-in that only prints its variables and waits, so that a test can play the host. */
async function backend(t, ws) {
  const script = "console.log(JSON.stringify({ ...process.env, pid: process.pid })); setInterval(() => {}, 1e6)";
  ws.configure('terraform {\n backend "http" {}\n}\n');
  if (!ws.has("terraform")) writeFileSync(ws.path("terraform"), `#!/bin/sh\nexec node -e '${script}'`, { mode: 0o755 });
  const ours = ws.startOurs("exec", ["--state", "s.tfstate", "--", "./terraform", "init"]);
  const env = JSON.parse((await ours.printed(/^\{.*\}\n/m))[0]);
  const send = (method, { body = undefined, id = "", password = env.TF_HTTP_PASSWORD } = {}) =>
    fetch(env.TF_HTTP_ADDRESS + (id && `?ID=${id}`), {
      method,
      body,
      headers: { authorization: `Basic ${btoa(`${env.TF_HTTP_USERNAME}:${password}`)}` },
    });
  let stopping;
  const stop = () => (stopping ??= process.kill(env.pid) && ours.finished);
  t.teardown(stop);
  return { ...ours, send, stop, status: async (...args) => (await send(...args)).status };
}

const lock = (ID) => ({ body: JSON.stringify({ ID }) });

test("a process without the password gets nothing and changes nothing", async (t) => {
  const ws = await encryptedWorkspace(await keyKinds.credhub(t));
  const { status } = await backend(t, ws);
  await status("POST", { body: stateText(1) });
  const before = ws.read("s.tfstate");

  t.is(await status("GET", { password: "" }), 401);
  for (const method of ["POST", "LOCK", "UNLOCK"])
    t.is(await status(method, { password: "guess", body: stateText(2) }), 401);

  t.is(ws.read("s.tfstate"), before);
});

test("repeats are safe, and a write needs the lock that another process holds", async (t) => {
  const ws = await encryptedWorkspace(await keyKinds.credhub(t));
  const [one, two] = [await backend(t, ws), await backend(t, ws)];

  t.deepEqual(
    [await one.status("LOCK", lock("a")), await one.status("LOCK", lock("a")), await two.status("LOCK", lock("b"))],
    [200, 200, 423],
  );
  for (const serial of [1, 2]) await one.status("POST", { id: "a", body: stateText(serial) });
  const [state, backup] = [ws.read("s.tfstate"), ws.read("s.tfstate.backup")];
  t.is(await one.status("POST", { id: "a", body: stateText(2) }), 200);
  t.is(await one.status("POST", { id: "a", body: stateText(2, 11) }), 409);
  for (const id of ["b", ""]) t.is(await two.status("POST", { id, body: stateText(3) }), 409);
  t.is(await two.status("UNLOCK", lock("b")), 409);
  t.is(await two.status("UNLOCK"), 409);
  t.deepEqual([await two.status("UNLOCK", lock("a")), await two.status("UNLOCK", lock("a"))], [200, 200]);
  t.is(await one.status("POST", { id: "a", body: stateText(3) }), 409);
  t.deepEqual([ws.read("s.tfstate"), ws.read("s.tfstate.backup")], [state, backup]);

  for (const name of ["s.tfstate", "s.tfstate.backup"]) rmSync(ws.path(name));
  t.is(await one.status("GET"), 409);
});

test("kill -9 at each step of a write leaves the old or the new state whole", async (t) => {
  const key = await keyKinds.credhub(t);
  const ws = await encryptedWorkspace(key);
  const keyring = new Keyring(key.store, {
    primary: { kind: "name", name: key.keyName },
    readable: [],
    restored: false,
  });
  const opened = async (name) => String(await keyring.decrypt(parseStateFile(readFileSync(ws.path(name))).envelope));
  const size = 2_000_000;
  let stored = stateText(0, size);
  const first = await backend(t, ws);
  await first.send("LOCK", lock("a"));
  await first.send("POST", { id: "a", body: stored });
  await first.stop();
  let interrupted = 0;

  // The moment of the kill is counted in changes to the folder, so it follows the write's progress and not the clock.
  for (let changes = 1; changes <= 14; changes++) {
    const { child, send, stop } = await backend(t, ws);
    const next = stateText(changes, size);
    let seen = 0;
    const watcher = watch(ws.folder, () => ++seen === changes && child.kill("SIGKILL"));
    const wasAnswered = await send("POST", { id: "a", body: next }).then(
      ({ ok }) => ok,
      () => false,
    );
    watcher.close();
    child.kill("SIGKILL");
    await stop();

    const now = await opened("s.tfstate");
    t.true(now === next || (now === stored && !wasAnswered), `after ${changes} changes`);
    if (ws.has("s.tfstate.backup")) t.is(JSON.parse(await opened("s.tfstate.backup")).lineage, "one");
    interrupted += Number(!wasAnswered);
    stored = now;
  }

  t.true(interrupted > 0);
  const last = await backend(t, ws);
  await last.send("UNLOCK", lock("a"));
  await last.send("LOCK", lock("b"));
  t.deepEqual(
    readdirSync(ws.folder).filter((name) => name.endsWith(".tmp")),
    [],
  );
});
