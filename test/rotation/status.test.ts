import test from "ava";
import { cliPath } from "../../scripts/paths.js";
import { onEachStore } from "../support/matrix.js";
import { cli, run, succeeded } from "../support/process.js";
import { rawCredhub } from "../support/raw-credhub.js";
import { devServer, vaultFixture } from "../support/stores.js";

onEachStore(
  "a leaf shows the earliest expiry in its chain, soonest first",
  async (t, { root, generate, set, environment: env }) => {
    await generate(`${root}/cas/root`, "certificate", { common_name: "root", is_ca: true, duration: 20 });
    await generate(`${root}/cas/middle`, "certificate", { common_name: "middle", is_ca: true, ca: `${root}/cas/root` });
    await generate(`${root}/app/leaf`, "certificate", { common_name: "leaf", ca: `${root}/cas/middle`, duration: 90 });
    await generate(`${root}/app/short`, "certificate", { common_name: "short", self_sign: true, duration: 5 });
    await set(`${root}/app/db`, "password", "canary");
    const status = (...args) => cli(["status", "--path", `${root}/app`, ...args], { env });

    const { secrets } = JSON.parse((await succeeded(status("--json"))).stdout);
    const tree = await succeeded(cli(["status", "--path", root, "--tree"], { env }));

    t.like(secrets, [
      { name: `${root}/app/short`, signer: "self", limited_by: null },
      { name: `${root}/app/leaf`, signer: `${root}/cas/middle`, limited_by: `${root}/cas/root` },
      { name: `${root}/app/db`, expires_at: null },
    ]);
    t.regex(
      tree.stdout,
      /^\/\S+root +CA .*\n {2}\/\S+middle +CA .*\n {4}\/\S+leaf +certificate +\d+m +\S+ \(in 19d, with /m,
    );
    t.is(tree.stderr, "");
    t.false(tree.stdout.includes("canary"));
    t.is((await status("--expires-within", "4d")).status, 0);
    t.like(await status("--expires-within", "30d"), { status: 2 });
  },
);

test("a staged CA version does not hide an expiring active one", async (t) => {
  const { generate, environment: env, server } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true, duration: 10 });
  const api = await rawCredhub(server.environment);
  const [{ id }] = (await api("GET", "/api/v1/certificates?name=/ca")).certificates;
  await api("POST", `/api/v1/certificates/${id}/regenerate`, { set_as_transitional: true, duration: 3000 });

  const { status, stdout } = await cli(["status", "--expires-within", "30d"], { env });

  t.is(status, 2);
  t.regex(stdout, /\/ca +CA \(rotating\) .*in 9d/);
});

test("--older-than lists only what is older", async (t) => {
  let daysAgo = 100;
  const { set, environment: env } = await devServer(t, { now: () => Date.now() - daysAgo * 86_400_000 });
  await set("/old", "value", "x");
  daysAgo = 0;
  await set("/new", "value", "x");

  const { status, stdout } = await cli(["status", "--older-than", "90d"], { env });

  t.is(status, 2);
  t.regex(stdout, /^NAME.*\n\/old +value +100d +- +-\n$/);
  t.is((await cli(["status", "--older-than", "1y"], { env })).status, 0);
  t.regex((await cli(["status", "--older-than", "90"], { env })).stderr, /such as "90d"/);
});

test("a gate fails on what it cannot see", async (t) => {
  const { vault, folder, root } = await vaultFixture.open(t);
  for (const name of ["a", "hidden"])
    await vault.api("POST", `secret/data/${folder}/${name}`, { data: { value: "x" } });
  const env = await vault.as({ [`secret/metadata/${folder}/*`]: ["list"], [`secret/data/${folder}/a*`]: ["read"] });

  const gate = await cli(["status", "--path", root, "--older-than", "1y"], { env });

  t.is(gate.status, 1);
  t.regex(gate.stderr, /may not be read: ".*\/hidden"/);
  t.is((await cli(["status", "--path", `${root}/typo`, "--older-than", "1y"], { env })).status, 1);
});

test("a name from a certificate cannot steer the terminal", async (t) => {
  const { generate, store, environment: env } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "a\u202eb", is_ca: true });
  const leaf = await generate("/leaf", "certificate", { common_name: "leaf", ca: "/ca" });
  await store.write("/copy", leaf, { replaces: null, metadata: null });
  for (const name of ["/ca", "/leaf"]) await store.delete(name);

  for (const args of [[], ["--json"]]) t.regex((await cli(["status", ...args], { env })).stdout, /CN=a\\u202eb/);
});

test("every command has help with an example", async (t) => {
  const seen = [];
  async function visit(words) {
    const { stdout } = await succeeded(run(cliPath, [...words, "--help"]));
    const below = [...(stdout.split("Commands:")[1] ?? "").split("\n\n")[0].matchAll(/^ {2}([a-z-]+)/gm)].map(
      ([, name]) => name,
    );
    if (words.length > 0) t.regex(stdout, /\nExample:\n {2}\S/, words.join(" "));
    seen.push(words.join(" "));
    for (const name of below.filter((name) => name !== "help")) await visit([...words, name]);
  }
  await visit([]);
  t.true(seen.includes("state rekey"));
});
