import test from "ava";
import { provider } from "../../../src/provider/provider.js";
import { issueUnder, step } from "../../rotation/harness.js";
import { Clock } from "../../simulation/clock.js";
import { Host } from "../../simulation/host/host.js";
import { succeeds, summaries } from "../../simulation/world.js";
import { connect, credhubFixture, devServer } from "../../support/stores.js";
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

test("a plan that changes a CA names what cannot be reissued, and another plan does not ask", async (t) => {
  const dev = await devServer(t);
  const host = hostOn(t, dev.as("narrow", [{ path: "/q/*", operations: ["read", "write", "delete"] }]));
  const configure = (more) => host.configure({ "credhub_certificate.ca": { name: "/q/ca", ...authority, ...more } });
  await succeeds(configure({}).apply());
  for (const name of ["/q/generated", "/hidden"])
    await dev.generate(name, "certificate", { common_name: "a", ca: "/q/CA" });
  await dev.set("/q/by-hand", "certificate", await linkedLeaf(dev, "/q/ca"));
  dev.requests.length = 0;

  t.deepEqual((await succeeds(configure({ on_destroy: "retain" }).plan())).warnings, []);
  t.is(dev.requests.filter((request) => request.includes("/api/")).length, 1);

  const changed = await succeeds(configure({ duration: 900 }).plan());
  t.deepEqual(summaries(changed.warnings), ['Certificates signed by "/q/ca" cannot be reissued']);
  t.regex(changed.warnings[0].detail, /: "\/hidden" \(which may not be read\), "\/q\/by-hand"\. /);
});

test("a plan that changes an uploaded CA names them too", async (t) => {
  const backend = await credhubFixture.open(t);
  const { root, set, environment } = backend;
  const host = hostOn(t, environment);
  const upload = async () => host.configure(uploading(`${root}/ca`, await issueUnder(undefined, authority)));
  await succeeds((await upload()).apply());
  await set(`${root}/by-hand`, "certificate", await linkedLeaf(backend, `${root}/ca`));

  t.regex((await succeeds((await upload()).plan())).warnings[0].detail, /\/by-hand"/);
});

test("a real host shows the warning for a tainted CA", async (t) => {
  const dev = await devServer(t);
  const resource = 'resource "credhub_certificate" "ca" {\n name = "/ca"\n common_name = "ca"\n is_ca = true\n}';
  const ws = await workspace("tofu", dev.environment, resource);
  await ws.apply();
  await dev.set("/by-hand", "certificate", await linkedLeaf(dev, "/ca"));
  await ws.must(["taint", "credhub_certificate.ca"]);

  t.regex((await ws.plan()).text, /Certificates signed by "\/ca" cannot be reissued.*"\/by-hand"/);
});
