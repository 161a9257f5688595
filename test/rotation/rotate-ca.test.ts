import test from "ava";
import { generate as generateValue } from "../../src/secrets/generators/generate.js";
import { parseCertificates } from "../../src/secrets/public-parts.js";
import { faultProxy } from "../support/fault-proxy.js";
import { cli, succeeded } from "../support/process.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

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

const rotate = (env, ...args) => cli(["rotate-ca", "/root", ...args], { env });
const step = async (env, ...args) => JSON.parse((await succeeded(rotate(env, "--json", ...args))).stdout);

/** What is published at one moment: each certificate, and for a CA its bundle. */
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
    const original = await published(dev);
    const taken = [];

    for (let before = original; taken.length < 20; ) {
      let writes = 0;
      proxy.fault = ({ method, url }) => method !== "GET" && url.includes("/api/") && ++writes > 1 && { status: 400 };
      taken.push((await step(proxy.environment, "--dry-run")).step);
      const { status } = await rotate(proxy.environment);
      const after = await published(dev);
      // Certificates and bundles are deployed separately, so each must also work with the other's previous state.
      t.deepEqual(
        [untrusted(after, after), untrusted(before, after), untrusted(after, before)],
        [[], [], []],
        taken.join(),
      );
      before = after;
      if (status === 0 && taken.at(-1) === "retire") break;
    }

    t.deepEqual(
      taken,
      ["stage", "switch", "reissue", "retire"].flatMap((name) => [name, name, name]),
    );
    const final = await published(dev);
    t.deepEqual(untrusted(original, final), ["middle", "lower", "direct", "deep", "other"]);
    t.true(Object.values(final).every(({ bundle }) => bundle.length === 1));
    t.deepEqual((await dev.store.read(concatenateCas ? "/root" : "/deep")).metadata, {
      owner: concatenateCas ? "root" : "deep",
    });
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
      await step(environment, "--step", name);
      const { text } = await ws.apply();
      t.regex(text, /0 added, 0 changed, 0 destroyed/);
      t.notRegex(text, /Warning/);
      t.is(ws.attributes("credhub_certificate.leaf").id, (await store.read("/leaf")).id);
      const { trust_bundle } = ws.attributes("data.credhub_certificate.root");
      t.is(parseCertificates(trust_bundle).length, bundled);
      t.is((await rotate(environment, "--bundle")).stdout, trust_bundle);
    }
  });
}

test("a dry run and a wrong --step change nothing", async (t) => {
  const dev = await devServer(t);
  await plant(dev);
  dev.requests.length = 0;

  t.regex(
    (await rotate(dev.environment, "--dry-run")).text,
    /Next step \(nothing was changed\): stage.* \/root \/middle \/lower After it: Deploy/,
  );
  t.regex((await rotate(dev.environment, "--step", "retire")).stderr, /next step .* is stage, not retire/);
  t.regex((await cli(["rotate-ca", "/deep"], { env: dev.environment })).stderr, /is not a CA/);

  t.deepEqual(
    dev.requests.filter((request) => !/^GET|token/.test(request)),
    [],
  );
});

test("the old version is not retired while a certificate set by hand depends on it", async (t) => {
  const { generate, set, store, environment } = await devServer(t);
  const { certificate, private_key: privateKey } = (
    await generate("/root", "certificate", { common_name: "root", is_ca: true })
  ).value.reveal();
  await set(
    "/by-hand",
    "certificate",
    await generateValue(
      { type: "certificate", parameters: { common_name: "a", ca: "/root" } },
      { certificate, privateKey },
    ),
  );
  await step(environment, "--step", "stage");
  await step(environment, "--step", "switch");

  t.regex((await rotate(environment)).stderr, /not retired, because these may still depend on it: "\/by-hand"/);
  t.truthy((await store.read("/root")).transitional);
  await store.delete("/by-hand");
  t.is((await step(environment)).step, "retire");
});

test("on Vault it explains that it does not apply", async (t) => {
  const { status, stderr } = await rotate((await vaultFixture.open(t)).environment);
  t.is(status, 1);
  t.regex(stderr, /does not apply to Vault/);
});
