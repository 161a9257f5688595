import test from "ava";
import { readTrustBundle } from "../../src/rotation/ca/rotate-ca.js";
import { parseCertificates } from "../../src/secrets/public-parts.js";
import { faultProxy } from "../support/fault-proxy.js";
import { cli, succeeded } from "../support/process.js";
import { connect, credhubFixture, devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";
import { issueUnder, rotate, step, steps } from "./harness.js";

const tree = { root: "", middle: "root", lower: "middle", direct: "root", deep: "lower", other: "lower" };
const isCa = (name) => Object.values(tree).includes(name);

async function plant({ generate }) {
  for (const [name, signer] of Object.entries(tree)) {
    await generate(
      `/${name}`,
      "certificate",
      { common_name: name, is_ca: isCa(name), ...(signer ? { ca: `/${signer}` } : {}) },
      { owner: name },
    );
  }
}

/** The snapshot holds each active certificate, and a bundle that adds a CA's transitional version to it. */
async function published({ store }) {
  const entries = Object.keys(tree).map(async (name) => {
    const { value, transitional } = await store.read(`/${name}`);
    const [active] = parseCertificates(value.reveal().certificate);
    return [name, { active, bundle: [active, ...parseCertificates(transitional?.value.reveal().certificate ?? "")] }];
  });
  return Object.fromEntries(await Promise.all(entries));
}

function verifies(certificate, name, bundles) {
  if (!tree[name]) return true;
  return bundles[tree[name]].bundle.some(
    (signer) => certificate.verify(signer.publicKey) && verifies(signer, tree[name], bundles),
  );
}

const untrusted = (certificates, bundles) =>
  Object.keys(tree).filter((name) => !verifies(certificates[name].active, name, bundles));

for (const concatenateCas of [false, true]) {
  const mode = concatenateCas ? "with concatenation" : "without concatenation";

  test(`${mode}: every certificate verifies at every step, even one that is interrupted after each write`, async (t) => {
    const dev = await devServer(t, { concatenateCas });
    await plant(dev);
    const proxy = await faultProxy(t, dev.environment);
    const interrupted = await connect(t, proxy.environment);
    const original = await published(dev);
    const taken = [];

    for (let before = original; taken.length < 20; ) {
      let writes = 0;
      proxy.fault = ({ method, url }) => method !== "GET" && url.includes("/api/") && ++writes > 1 && { status: 400 };
      taken.push((await step(interrupted, "/root", { dryRun: true })).step);
      const isDone = await step(interrupted, "/root").then(Boolean, () => false);
      const after = await published(dev);
      // Certificates and bundles are deployed separately, so each must also work with the other's previous state.
      t.deepEqual(
        [untrusted(after, after), untrusted(before, after), untrusted(after, before)],
        [[], [], []],
        taken.join(),
      );
      before = after;
      if (isDone && taken.at(-1) === "retire") break;
    }

    // With concatenation, each of the five certificates below the root takes a write to get its metadata back.
    const relabelling = Array(concatenateCas ? 5 : 0).fill("retire");
    t.deepEqual(taken, [...steps.flatMap((name) => [name, name, name]), ...relabelling]);
    const final = await published(dev);
    t.deepEqual(untrusted(original, final), ["middle", "lower", "direct", "deep", "other"]);
    t.true(Object.values(final).every(({ bundle }) => bundle.length === 1));
    for (const name of Object.keys(tree)) t.deepEqual((await dev.store.read(`/${name}`)).metadata, { owner: name });
  });

  test(`${mode}: the resources stay quiet and correct at every step`, async (t) => {
    const { environment, store } = await devServer(t, { concatenateCas });
    const resource = (name, more) =>
      `resource "credhub_certificate" "${name}" {\n name = "/${name}"\n common_name = "${name}"\n ${more}\n}\n`;
    const ws = await workspace(
      "tofu",
      environment,
      `${resource("root", 'is_ca = true\n on_drift = "repair"')}
${resource("middle", "is_ca = true\n ca = credhub_certificate.root.name")}
${resource("leaf", "ca = credhub_certificate.middle.name")}
data "credhub_certificate" "root" { name = credhub_certificate.root.name }`,
    );
    await ws.apply();

    for (const [name, bundled] of [
      ["stage", 2],
      ["switch", 2],
      ["reissue", 2],
      ["retire", 1],
    ]) {
      await step(store, "/root", { expected: name });
      const { text } = await ws.apply();
      t.regex(text, /0 added, 0 changed, 0 destroyed/);
      t.notRegex(text, /Warning/);
      t.is(ws.attributes("credhub_certificate.leaf").id, (await store.read("/leaf")).id);
      const { trust_bundle } = ws.attributes("data.credhub_certificate.root");
      t.is(parseCertificates(trust_bundle).length, bundled);
      t.is((await readTrustBundle(store, "/root")).bundle, trust_bundle);
    }
  });
}

test("the command takes a step and prints the bundle, and a dry run or a wrong --step changes nothing", async (t) => {
  const dev = await devServer(t);
  const command = (...args) => cli(["rotate-ca", "/root", ...args], { env: dev.environment });
  await plant(dev);
  dev.requests.length = 0;

  t.regex(
    (await command("--dry-run")).text,
    /Next step \(nothing was changed\): stage.* \/root \/middle \/lower After it: Deploy/,
  );
  t.regex((await command("--step", "retire")).stderr, /next step .* is stage, not retire/);
  await t.throwsAsync(step(dev.store, "/deep"), { message: /is not a CA/ });
  t.deepEqual(
    dev.requests.filter((request) => !/^GET|token/.test(request)),
    [],
  );

  t.like(JSON.parse((await succeeded(command("--json"))).stdout), { step: "stage", done: true, next_step: "switch" });
  t.is((await command("--bundle")).stdout, (await readTrustBundle(dev.store, "/root")).bundle);
});

test("the old version is not retired while a certificate set by hand depends on it", async (t) => {
  const { root, generate, set, store } = await credhubFixture.open(t);
  const ca = `${root}/ca`;
  const authority = await generate(ca, "certificate", { common_name: "root", is_ca: true });
  await set(`${root}/by-hand`, "certificate", await issueUnder(authority.value.reveal(), { common_name: "a" }));
  await t.throwsAsync(rotate(store, ca), { message: /has signed "\S+\/by-hand"/ });
  for (const expected of ["stage", "switch"]) await step(store, ca, { expected });

  await t.throwsAsync(step(store, ca), {
    message: /not retired\. These may still depend on it: "\S+\/by-hand"/,
  });
  t.truthy((await store.read(ca)).transitional);
  await store.delete(`${root}/by-hand`);
  t.is((await step(store, ca)).step, "retire");
});

test("certificates keep their metadata and their signer, and can be rotated again", async (t) => {
  const { root, generate, store } = await credhubFixture.open(t);
  const [ca, middle, leaf, moved, other] = ["ca", "middle", "leaf", "moved", "other"].map((name) => `${root}/${name}`);
  for (const name of [ca, other]) await generate(name, "certificate", { common_name: "ca", is_ca: true }, { name });
  await generate(middle, "certificate", { common_name: "middle", is_ca: true, ca }, { name: middle });
  await generate(leaf, "certificate", { common_name: "leaf", ca: middle }, { name: leaf });
  for (const signer of [ca, other])
    await generate(moved, "certificate", { common_name: "a", ca: signer }, { name: moved });

  for (const round of ["first", "second"]) {
    const taken = [];
    while (taken.length < 4) taken.push(await step(store, ca));
    t.like(
      taken,
      [{ certificates: [ca, middle] }, { step: "switch" }, { certificates: [leaf] }, { step: "retire" }],
      round,
    );
    for (const [name, signer] of [[ca], [middle, ca], [leaf, middle], [moved, other]]) {
      t.deepEqual((await store.read(name)).metadata, { name }, round);
      t.is((await store.authorities.linksOf(name)).signer, signer, round);
    }
  }
  t.deepEqual((await rotate(store, leaf)).after.metadata, { name: leaf });
});

test("metadata that was removed on purpose stays removed", async (t) => {
  const { generate, set, store } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true });
  const leaf = await generate("/leaf", "certificate", { common_name: "leaf", ca: "/ca" }, { owner: "ops" });
  await set("/leaf", "certificate", { ...leaf.value.reveal(), ca: null, ca_name: "/ca" });

  for (const name of steps) t.is((await step(store, "/ca")).step, name);
  t.is((await store.read("/leaf")).metadata, null);
});

test("metadata that may not be written back gives a warning, and does not hold up the next rotation", async (t) => {
  const { generate, as } = await devServer(t);
  for (const ca of ["/ca", "/other"]) {
    await generate(ca, "certificate", { common_name: "ca", is_ca: true });
    await generate("/moved", "certificate", { common_name: "moved", ca }, { owner: "ops" });
  }
  const store = await connect(
    t,
    as("rotator", [
      { path: "/*", operations: ["read"] },
      { path: "/ca", operations: ["write"] },
    ]),
  );
  for (const expected of ["stage", "switch"]) await step(store, "/ca", { expected });

  t.regex((await step(store, "/ca")).warnings.join(), /copied "\/moved" without its metadata/);
  t.is((await step(store, "/ca")).step, "stage");
});
