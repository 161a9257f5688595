// An unset shell variable gives an option the empty text, which must not select what the option's absence does.

import test from "ava";
import { inProcess } from "../support/in-process.js";
import { onEachStore } from "../support/matrix.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";

onEachStore("rollback refuses an empty --to, and trims a padded one", async (t, backend) => {
  const { root, set, value, environment: env } = backend;
  const name = `${root}/a`;
  const { id } = await set(name, "password", "first");
  await set(name, "password", "second");
  await set(name, "password", "third");

  const refused = await inProcess(["rollback", name, "--to", ""], { env });
  t.is(refused.status, 1);
  t.regex(refused.stderr, /--to.*It is empty/);
  t.is(await value(name), "third");

  await succeeded(inProcess(["rollback", name, "--to", ` ${id}\r`], { env }));
  t.is(await value(name), "first");
});

test("state rekey does not take an empty --workspace for the selected one", async (t) => {
  const refused = await cli(["state", "rekey", "--name", "/key", "--workspace", ""], { cwd: temporaryFolder() });
  t.is(refused.status, 1);
  t.regex(refused.stderr, /--workspace needs an address/);
});

test("no command takes an empty --path for the whole store", async (t) => {
  for (const command of ["status", "rotate", "purge", "revoke /a", "rotate-ca /a", "scan a", "pins a", "adopt a"]) {
    const { status, stderr } = await inProcess([...command.split(" "), "--path", " "]);
    t.is(status, 1, command);
    t.regex(stderr, /--path.*It is empty/, command);
  }
});
