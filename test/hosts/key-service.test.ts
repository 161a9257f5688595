import { chmodSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import test from "ava";
import { cliPath } from "../../scripts/paths.js";
import { apply, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { faultProxy } from "../support/fault-proxy.js";
import { holdsSecret } from "../support/leaks.js";
import { succeeded, temporaryFolder } from "../support/process.js";

/** A proxy stands in front of the store. `counts` gives the logins and the reads of the key since its last call. */
async function watched(t) {
  const key = await keyKinds.credhub(t);
  const proxy = await faultProxy(t, key.environment);
  const TMPDIR = temporaryFolder();
  const ws = await encryptedWorkspace({ ...key, environment: { ...proxy.environment, TMPDIR } });
  const counts = () => {
    const urls = proxy.requests.splice(0).map(({ url }) => url);
    return ["/info", "/api/v1/data"].map((start) => urls.filter((url) => url.startsWith(start)).length);
  };
  const keyProvider = `echo null | node ${cliPath} key-provider ${key.flags.join(" ")}`;
  const script = (text) => ws.tryOurs("exec", ["--", "sh", "-c", text]);
  return { ...ws, key, TMPDIR, counts, keyProvider, script };
}

test("under exec, an OpenTofu command logs in and reads its key once", async (t) => {
  const ws = await watched(t);
  await ws.exec(apply);
  ws.counts();

  await ws.exec(["plan"]);
  t.deepEqual(ws.counts(), [1, 1]);
  await succeeded(ws.script("unset CREDHUB_TF_KEY_SOCKET; tofu plan"));
  t.is(ws.counts()[0], 4);
  t.deepEqual(readdirSync(ws.TMPDIR), []);
});

test("the key is in no file, argument or variable, and the next command sees a rotation", async (t) => {
  const ws = await watched(t);
  const inOwnProcess = `sh -c '${ws.keyProvider}; true'`;
  const rotate = `node ${cliPath} key rotate ${ws.key.flags.join(" ")} > /dev/null`;

  await succeeded(
    ws.script(
      `${inOwnProcess} > first; env > seen; cat $(find $TMPDIR -type f) >> seen; ${rotate}; ${inOwnProcess} > second`,
    ),
  );

  const [first, second] = ["first", "second"].map((name) => JSON.parse(ws.read(name).split("\n")[1]));
  t.regex(ws.read("seen"), /CREDHUB_TF_KEY_SOCKET=\/.*exec .*terraform/s);
  t.deepEqual(
    ["seen", "first"].map((name) => holdsSecret(ws.read(name), first.keys.encryption_key)),
    [false, true],
  );
  t.not(first.meta.external_data.version, second.meta.external_data.version);
});

test("exec does not answer for a key provider that has other credentials or another key", async (t) => {
  const ws = await watched(t);

  const withoutSecret = await ws.script(`export CREDHUB_SECRET=wrong; ${ws.keyProvider}`);
  const otherKey = await ws.script(`${ws.keyProvider}-missing`);

  for (const { status, stdout } of [withoutSecret, otherKey])
    t.deepEqual([status, /encryption_key/.test(stdout)], [1, false]);
});

test("a failure in exec reaches OpenTofu's message", async (t) => {
  const ws = await watched(t);

  const { text } = await ws.tryExec(["plan"], [], { CREDHUB_SECRET: "wrong" });

  t.regex(text, /credhub-tf: Cannot get the current state key/);
  t.is(ws.counts()[0], 1);
});

test("a key provider works by itself if the socket is gone, too long or not private", async (t) => {
  const ws = await watched(t);
  const folder = temporaryFolder();
  let connections = 0;
  const stranger = createServer((socket) => ++connections && socket.destroy()).listen(join(folder, "keys"));
  t.teardown(() => stranger.close());
  writeFileSync(join(folder, "gone"), "");
  const ask = (name) =>
    ws.ours("key-provider", [], { input: "null", env: { CREDHUB_TF_KEY_SOCKET: join(folder, name) } });

  t.regex((await ask("gone")).stdout, /encryption_key/);
  chmodSync(folder, 0o755);
  t.regex((await ask("keys")).stdout, /encryption_key/);
  t.is(connections, 0);

  ws.write(`${"long".repeat(25)}/empty`, "");
  const env = { TMPDIR: ws.path("long".repeat(25)) };
  const { stdout } = await ws.ours("exec", ["--", "sh", "-c", `echo "[$CREDHUB_TF_KEY_SOCKET]"; ${ws.keyProvider}`], {
    env,
  });
  t.regex(stdout, /^\[\]\n.*encryption_key/s);
});
