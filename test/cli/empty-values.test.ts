// An unset shell variable gives an option the empty text, which must not select what the option's absence does.
import test from "ava";
import { onEachStore } from "../support/matrix.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";

onEachStore("rollback refuses an empty --to, and trims a padded one", async (t, backend) => {
  const { root, set, value, environment: env } = backend;
  const name = `${root}/a`;
  const { id } = await set(name, "password", "first");
  await set(name, "password", "second");
  await set(name, "password", "third");

  const refused = await cli(["rollback", name, "--to", ""], { env });
  t.is(refused.status, 1);
  t.regex(refused.stderr, /The version is empty.*leave out --to/);
  t.is(await value(name), "third");

  await succeeded(cli(["rollback", name, "--to", ` ${id}\r`], { env }));
  t.is(await value(name), "first");
});

test("state rekey does not take an empty --workspace for the selected one", async (t) => {
  const refused = await cli(["state", "rekey", "--name", "/key", "--workspace", ""], { cwd: temporaryFolder() });
  t.is(refused.status, 1);
  t.regex(refused.stderr, /--workspace needs an address/);
});
