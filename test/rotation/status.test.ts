import test from "ava";
import { survey } from "../../src/rotation/status/survey.js";
import { inProcess } from "../support/in-process.js";
import { onEachStore } from "../support/matrix.js";
import { cli, succeeded } from "../support/process.js";
import { rawCredhub } from "../support/raw-credhub.js";
import { connect, credhubFixture, devServer, vaultFixture } from "../support/stores.js";
import { issueUnder, noProgress } from "./harness.js";

const rowsAt = async (store, path) => (await survey(store, [path], noProgress)).rows;
const daysLeft = ({ expires_at }) => Math.round((Date.parse(expires_at) - Date.now()) / 86_400_000);

onEachStore(
  "a leaf shows the earliest expiry in its chain, soonest first",
  async (t, { root, generate, set, environment: env }) => {
    await generate(`${root}/cas/root`, "certificate", { common_name: "root", is_ca: true, duration: 20 });
    await generate(`${root}/cas/middle`, "certificate", { common_name: "middle", is_ca: true, ca: `${root}/cas/root` });
    await generate(`${root}/app/leaf`, "certificate", { common_name: "leaf", ca: `${root}/cas/middle`, duration: 90 });
    await generate(`${root}/app/short`, "certificate", { common_name: "short", self_sign: true, duration: 5 });
    await set(`${root}/app/db`, "password", "canary");
    const status = (...args) => inProcess(["status", "--path", `${root}/app`, ...args], { env });

    const { secrets } = JSON.parse((await succeeded(status("--json"))).stdout);
    const tree = await succeeded(inProcess(["status", "--path", root, "--tree"], { env }));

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

/** The leaf is issued under a root that lasts 10 days. That root and then the intermediate are replaced afterwards. */
async function plantOutdatedLeaf({ root, generate }) {
  const [top, middle] = [`${root}/cas/root`, `${root}/cas/middle`];
  for (const duration of [10, 900]) {
    await generate(top, "certificate", { common_name: "root", is_ca: true, duration });
    await generate(middle, "certificate", { common_name: "middle", is_ca: true, ca: top, duration: 500 });
    if (duration === 10)
      await generate(`${root}/app/leaf`, "certificate", { common_name: "a", ca: middle, duration: 100 });
  }
}

onEachStore("a leaf expires with the earlier root that it still chains to", async (t, backend) => {
  const { root, store } = backend;
  await plantOutdatedLeaf(backend);

  const [leaf] = await rowsAt(store, `${root}/app`);

  t.like(leaf, { limited_by: `an earlier version of ${root}/cas/root`, unchecked_issuer: null });
  t.is(daysLeft(leaf), 10);
  t.deepEqual((await rowsAt(store, `${root}/cas`)).map(daysLeft), [500, 900]);
});

test("on Vault the earlier root is found without permission to read metadata", async (t) => {
  const backend = await vaultFixture.open(t);
  const { vault, folder, root } = backend;
  await plantOutdatedLeaf(backend);
  const env = await vault.as({ [`secret/metadata/${folder}/*`]: ["list"], [`secret/data/${folder}/*`]: ["read"] });

  t.deepEqual((await rowsAt(await connect(t, env), `${root}/app`)).map(daysLeft), [10]);
});

test("a version that Vault will delete expires then", async (t) => {
  const { vault, folder, root, store } = await vaultFixture.open(t);
  await vault.api("POST", `secret/metadata/${folder}/token`, { delete_version_after: "72h" });
  await vault.api("POST", `secret/data/${folder}/token`, { data: { value: "x" } });

  const [row] = await rowsAt(store, root);

  t.deepEqual([daysLeft(row), row.limited_by], [3, "its deletion by the store"]);
});

test("an intermediate that is appended to a certificate counts, and a missing root is named", async (t) => {
  const { set, environment: env } = await devServer(t);
  const top = await issueUnder(undefined, { common_name: "outside", is_ca: true });
  const middle = await issueUnder(top, { common_name: "middle", is_ca: true, duration: 10 });
  const { certificate, private_key } = await issueUnder(middle, { common_name: "leaf" });
  await set("/leaf", "certificate", { certificate: certificate + middle.certificate, private_key });

  const { status, stdout, stderr } = await inProcess(["status", "--expires-within", "30d"], { env });

  t.is(status, 2);
  t.regex(stdout, /in 9d, with CN=middle/);
  t.regex(stderr, /issuer "CN=outside" is not counted/);
});

test("the tree nests a leaf that spells its CA in another case", async (t) => {
  const { root, generate, environment: env } = await credhubFixture.open(t);
  await generate(`${root}/CA`, "certificate", { common_name: "ca", is_ca: true });
  await generate(`${root}/leaf`, "certificate", { common_name: "leaf", ca: `${root}/ca`, duration: 5 });

  t.regex((await inProcess(["status", "--path", root, "--tree"], { env })).stdout, /^\/\S+CA +CA .*\n {2}\/\S+leaf /m);
});

test("a staged CA version does not hide an expiring active one", async (t) => {
  const { generate, environment: env, server } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true, duration: 10 });
  const api = await rawCredhub(server.environment);
  const [{ id }] = (await api("GET", "/api/v1/certificates?name=/ca")).certificates;
  await api("POST", `/api/v1/certificates/${id}/regenerate`, { set_as_transitional: true, duration: 3000 });

  const { status, stdout } = await inProcess(["status", "--expires-within", "30d"], { env });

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
  t.regex(stdout, /^NAME.*\n\/old +value +100d +- +- +[0-9a-f]{8}\n$/);
  t.is((await cli(["status", "--older-than", "1y"], { env })).status, 0);
  t.regex((await cli(["status", "--older-than", "90"], { env })).stderr, /such as "90d"/);
});

test("a gate fails on what it cannot see", async (t) => {
  const { vault, folder, root } = await vaultFixture.open(t);
  for (const name of ["a", "hidden"])
    await vault.api("POST", `secret/data/${folder}/${name}`, { data: { value: "x" } });
  const env = await vault.as({ [`secret/metadata/${folder}/*`]: ["list"], [`secret/data/${folder}/a*`]: ["read"] });

  const gate = await inProcess(["status", "--path", root, "--older-than", "1y"], { env });

  t.is(gate.status, 1);
  t.regex(gate.stderr, /may not be read: ".*\/hidden"/);
  const paths = ["--path", `${root}/a`, "--path", `${root}/typo`];
  const mistyped = await inProcess(["status", ...paths, "--older-than", "1y"], { env: vault.environment });
  t.is(mistyped.status, 1);
  t.regex(mistyped.stderr, /No secret is at or below "\S+\/typo"/);
});

test("a name from a certificate cannot steer the terminal", async (t) => {
  const { generate, store, environment: env } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "a\u202eb", is_ca: true });
  const leaf = await generate("/leaf", "certificate", { common_name: "leaf", ca: "/ca" });
  await store.write("/copy", leaf, { replaces: null, metadata: null });
  for (const name of ["/ca", "/leaf"]) await store.delete(name);

  for (const args of [[], ["--json"]]) t.regex((await inProcess(["status", ...args], { env })).stdout, /CN=a\\u202eb/);
});

test("every command has help with an example", async (t) => {
  const seen = [];
  async function visit(words) {
    const { stdout } = await succeeded(inProcess([...words, "--help"]));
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
