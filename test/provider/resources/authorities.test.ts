import test from "ava";
import { provider } from "../../../src/provider/provider.js";
import { readTrustBundle } from "../../../src/rotation/ca/rotate-ca.js";
import { isSignedBy } from "../../../src/secrets/inspection.js";
import { issueUnder, step } from "../../rotation/harness.js";
import { Clock } from "../../simulation/clock.js";
import { Host } from "../../simulation/host/host.js";
import { certificatesIn, trustBundleOf, verifies } from "../../simulation/trust.js";
import { succeeds, summaries } from "../../simulation/world.js";
import { onEachStore } from "../../support/matrix.js";
import { cli } from "../../support/process.js";
import { connect, credhubFixture, devServer, vaultFixture } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const authority = { common_name: "ca", is_ca: true };

/** The simulated host runs on a CredHub server, because the stores in memory keep no links between certificates. */
function hostOn(t, environment) {
  const open = () => connect(t, environment);
  const startProvider = () => ({ ...provider, configure: (config, call) => provider.configure(config, call, open) });
  return new Host({ provider, startProvider, clock: new Clock() });
}

const linkedLeaf = async ({ value }, ca) => {
  const { certificate, private_key } = await issueUnder(await value(ca), { common_name: "leaf" });
  return { certificate, private_key, ca_name: ca };
};
const uploading = (name, value, more = {}) => ({
  "credhub_generic.it": { name, type: "certificate", data_json_wo: JSON.stringify(value), ...more },
});

test("a metadata edit leaves an uploaded certificate linked to its CA, or warns that it cannot", async (t) => {
  const backend = await credhubFixture.open(t);
  const { root, generate, store, environment } = backend;
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  await generate(ca, "certificate", authority);
  const value = await linkedLeaf(backend, ca);
  const host = hostOn(t, environment);
  const label = (owner) => succeeds(host.configure(uploading(leaf, value, { metadata: { owner } })).apply());
  await label("a");

  t.deepEqual((await label("b")).warnings, []);
  t.deepEqual((await store.read(leaf)).metadata, { owner: "b" });
  t.is((await store.authorities.linksOf(leaf)).signer, ca);

  for (const expected of ["stage", "switch"]) await step(store, ca, { expected });
  t.deepEqual(summaries((await label("c")).warnings), ["The certificate is no longer linked to its CA"]);
  await t.throwsAsync(step(store, ca), { message: /not retired/ });
});

const trusted = async (store, ca) => certificatesIn((await readTrustBundle(store, ca)).bundle).length;

test("a changed CA stays trusted for what cannot be reissued, and another plan does not ask", async (t) => {
  const dev = await devServer(t);
  const host = hostOn(t, dev.as("narrow", [{ path: "/q/*", operations: ["read", "write", "delete"] }]));
  const configure = (more) => host.configure({ "credhub_certificate.ca": { name: "/q/ca", ...authority, ...more } });
  await succeeds(configure({}).apply());
  await dev.generate("/hidden", "certificate", { common_name: "a", ca: "/q/CA" });
  await dev.set("/q/by-hand", "certificate", await linkedLeaf(dev, "/q/ca"));
  dev.requests.length = 0;

  t.deepEqual((await succeeds(configure({ on_destroy: "retain" }).plan())).warnings, []);
  t.is(dev.requests.filter((request) => request.includes("/api/") && !request.includes("name-like")).length, 1);

  await succeeds(configure({ duration: 900 }).apply());
  for (const name of ["/q/by-hand", "/hidden"]) {
    t.true(verifies((await dev.value(name)).certificate, await trustBundleOf(host, "/q/ca")), name);
    await dev.store.delete(name);
  }
  t.is(await trusted(dev.store, "/q/ca"), 1);
});

test("a changed CA that was uploaded stays trusted too", async (t) => {
  const backend = await credhubFixture.open(t);
  const { root, set, value, environment } = backend;
  const host = hostOn(t, environment);
  const upload = async () => host.configure(uploading(`${root}/ca`, await issueUnder(undefined, authority)));
  await succeeds((await upload()).apply());
  await set(`${root}/by-hand`, "certificate", await linkedLeaf(backend, `${root}/ca`));

  await succeeds((await upload()).apply());

  t.true(verifies((await value(`${root}/by-hand`)).certificate, await trustBundleOf(host, `${root}/ca`)));
});

onEachStore("a real host reissues a CA's leaves with it, and leaves none untrusted", async (t, backend) => {
  const { root, store, value, generate, environment: env } = backend;
  const [ca, foreign] = [`${root}/ca`, `${root}/foreign`];
  const block = (name, more) =>
    `resource "credhub_certificate" "${name}" {\n name = "${root}/${name}"\n common_name = "${name}"\n ${more}\n}\n`;
  const literal = block("literal", `ca = "${ca}"`);
  const blocks = (more) => block("ca", `is_ca = true\n ${more}`) + block("leaf", "ca = credhub_certificate.ca.name");
  const ws = await workspace("tofu", env, blocks(""));
  await ws.apply();
  await generate(foreign, "certificate", { common_name: "foreign", ca });
  const isTrusted = async (name) =>
    verifies((await value(`${root}/${name}`)).certificate, (await readTrustBundle(store, ca)).bundle);

  ws.configure(blocks("duration = 900") + literal);
  await ws.apply();
  await ws.must(["apply", "-auto-approve", "-replace=credhub_certificate.ca"]);

  t.true(isSignedBy(await store.read(`${root}/leaf`), await store.read(ca)));
  for (const name of ["leaf", "literal", "foreign"]) t.true(await isTrusted(name), name);
  t.regex((await cli(["rotate", ca], { env })).stderr, /is in use.*\/leaf".*rotate-ca/s);

  await store.delete(foreign);
  await ws.must(["destroy", "-auto-approve"]);
  await t.throwsAsync(store.read(ca), { code: "not_found" });
});

test("a command says so when a leaf may not join its CA's list", async (t) => {
  const { vault, folder, root, generate } = await vaultFixture.open(t);
  await generate(`${root}/ca`, "certificate", authority);
  await generate(`${root}/app/leaf`, "certificate", { common_name: "leaf", ca: `${root}/ca` });
  const env = await vault.as({
    [`secret/data/${folder}/ca*`]: ["read"],
    [`secret/+/${folder}/app/*`]: ["read", "create", "update"],
  });

  const { status, stderr } = await cli(["rotate", `${root}/app/leaf`], { env });

  t.is(status, 0, stderr);
  t.regex(stderr, /leaf" is not on its CA's list of leaves. Let this identity read and write/);
});
