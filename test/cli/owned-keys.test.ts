import test from "ava";
import { documentOf } from "../../src/secrets/credential.js";
import { inProcess } from "../support/in-process.js";
import { managing } from "../support/managed.js";
import { onEachStore } from "../support/matrix.js";
import { cli, succeeded } from "../support/process.js";
import { devServer } from "../support/stores.js";

onEachStore("each command works on one owner's keys", async (t, { root, set, store, vault, environment: env }) => {
  const name = `${root}/db`;
  const map = async () => ({ ...documentOf(await store.read(name)) });
  // One store is enough to show that the built program has each command.
  const run = async (...args) => (await succeeded((vault ? cli : inProcess)(args, { env }))).output;
  const login = managing(store, name, { type: "user", fields: { username: "user", password: "pass" } });
  await set(name, "json", { host: "db" });
  await login.write({ type: "user", parameters: { username: "app" } });
  const first = await map();

  const refused = await inProcess(["rollback", name], { env });
  t.is(refused.status, 1);
  t.regex(refused.stderr, /Resources own the keys "pass", "user".*--key.*--whole/s);

  const printed = [await run("rotate", name, "--key", "pass", "--staged"), await run("promote", `${name}#pass`)];
  const second = await map();
  t.deepEqual(second, { ...first, pass: second.pass });
  t.not(second.pass, first.pass);
  printed.push(await run("rollback", name, "--keys", "username=user, password=pass"));
  // The keys are staged by now, so their rollback is too.
  t.deepEqual(await map(), second);
  printed.push(await run("promote", `${name}#pass`));
  t.deepEqual(await map(), first);

  await login.remove("trash");
  printed.push(await run("status", "--path", name));
  t.regex(printed.at(-1), /\/db#password=pass,username=user +user +1 +trashed/);
  printed.push(await run("restore", `${name}#password=pass,username=user`));
  t.deepEqual(await map(), first);

  await login.remove("trash");
  t.regex(await run("purge", name, "--key", "user"), /Purged 1 version/);
  t.false([first.pass, second.pass].some((password) => printed.join().includes(password)));
});

test("restore needs --whole to overwrite an owner's key", async (t) => {
  const { set, store, value, environment: env } = await devServer(t);
  await store.trash.discard("/app", (await set("/app", "json", { host: "db" })).id);
  await managing(store, "/app", { type: "password", key: "token" }).write({ type: "password", parameters: {} });

  t.is((await inProcess(["restore", "/app", "--overwrite"], { env })).status, 1);
  await succeeded(inProcess(["restore", "/app", "--overwrite", "--whole"], { env }));

  t.deepEqual(await value("/app"), { host: "db" });
});

test("keys that are mistyped are refused before the store is opened", async (t) => {
  for (const [options, fault] of [
    [["--key", ""], /must not be empty/],
    [["--key", "a", "--key", "b"], /Give it once/],
    [["--keys", "username=a,password=a"], /Give each field its own key/],
    [["--keys", "token"], /For one key that holds the whole value, use --key\./],
    [["--keys", "username:a,password:b"], /FIELD=KEY/],
  ])
    t.regex((await inProcess(["rotate", "/app", ...options])).stderr, fault);
});
