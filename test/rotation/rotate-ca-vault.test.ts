import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { secretRequested } from "../../src/managed/requests.js";
import { readTrustBundle } from "../../src/rotation/ca/rotate-ca.js";
import { parseSuccessor } from "../../src/rotation/ca/successor.js";
import { rotateSecret } from "../../src/rotation/rotate.js";
import { isSignedBy, trustBundle } from "../../src/secrets/inspection.js";
import { parseCertificates } from "../../src/secrets/public-parts.js";
import { onEachFlavour, ref, succeeds } from "../simulation/world.js";
import { faultProxy } from "../support/fault-proxy.js";
import { managing } from "../support/managed.js";
import { cli, run, succeeded, temporaryFolder } from "../support/process.js";
import { connect, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";
import { issueUnder, noProgress, rotate, step, steps } from "./harness.js";

const authority = { common_name: "root", is_ca: true };

/** The store gets a root, an intermediate and a leaf, each with metadata. */
async function planted(t) {
  const backend = await vaultFixture.open(t);
  const { root, generate, store } = backend;
  const [ca, middle, leaf] = ["pki/ca", "pki/middle", "apps/leaf"].map((name) => `${root}/${name}`);
  await generate(ca, "certificate", authority, { name: ca });
  await generate(middle, "certificate", { common_name: "middle", is_ca: true, ca }, { name: middle });
  await generate(leaf, "certificate", { common_name: "leaf", ca: middle }, { name: leaf });
  const take = (expected, more = {}, by = store) => step(by, ca, { paths: [root], expected, ...more });
  return { ...backend, ca, middle, leaf, take };
}

/** A server presents `certificate` and `chain`, and its clients trust `bundle`. */
async function deployed({ store, value, ca, leaf }) {
  const { certificate, ca: chain } = await value(leaf);
  return { certificate, chain, bundle: (await readTrustBundle(store, ca)).bundle };
}

async function opensslAccepts({ certificate, chain }, { bundle }) {
  const cwd = temporaryFolder();
  for (const [file, pem] of Object.entries({ certificate, chain, bundle })) writeFileSync(join(cwd, file), pem);
  const args = ["verify", "-no-CApath", "-CAfile", "bundle", "-untrusted", "chain", "certificate"];
  return (await run("openssl", args, { cwd })).status === 0;
}

test("a leaf verifies with openssl at every step of a three-level rotation, and the resources follow", async (t) => {
  const backend = await vaultFixture.open(t);
  const { root, store, environment: env } = backend;
  const names = { ca: `${root}/ca`, leaf: `${root}/leaf` };
  const resource = (name, more) =>
    `resource "credhub_certificate" "${name}" {\n name = "${root}/${name}"\n common_name = "${name}"\n ${more}\n}\n`;
  const ws = await workspace(
    "tofu",
    env,
    `${resource("ca", 'is_ca = true\n on_drift = "repair"\n metadata = { owner = "ops" }')}
${resource("middle", "is_ca = true\n ca = credhub_certificate.ca.name")}
${resource("leaf", "ca = credhub_certificate.middle.name")}
data "credhub_certificate" "ca" { name = credhub_certificate.ca.name }`,
  );
  await ws.apply();
  const original = await deployed({ ...backend, ...names });

  let before = original;
  for (const name of steps) {
    const { stdout } = await succeeded(cli(["rotate-ca", names.ca, "--path", root, "--step", name], { env }));
    t.true(stdout.includes(`looked for only in "${root}"`));
    const { text } = await ws.apply();
    t.regex(text, /0 added, 0 changed, 0 destroyed/, name);
    t.notRegex(text, /Warning/);
    const after = await deployed({ ...backend, ...names });
    t.is(ws.attributes("data.credhub_certificate.ca").trust_bundle, after.bundle);
    t.is(parseCertificates(after.bundle).length, name === "retire" ? 1 : 2);
    t.is(ws.attributes("credhub_certificate.leaf").certificate, after.certificate);
    // Certificates and bundles are deployed separately, so each must also work with the other's previous state.
    t.true(await opensslAccepts(after, after), name);
    t.true(await opensslAccepts(before, after), name);
    t.true(await opensslAccepts(after, before), name);
    before = after;
  }

  t.false(await opensslAccepts(original, before));
  const middle = `${root}/middle`;
  t.deepEqual(await store.list(root), [
    names.ca,
    `${names.ca}.credhub-tf-ca`,
    names.leaf,
    middle,
    `${middle}.credhub-tf-ca`,
  ]);
});

test("a rotation that is interrupted after each write keeps the leaf trusted, and can be repeated", async (t) => {
  const backend = await planted(t);
  const { store, take, ca, middle, leaf } = backend;
  const proxy = await faultProxy(t, backend.environment);
  const interrupted = await connect(t, proxy.environment);
  const original = await deployed(backend);
  const isInterruption = ({ code, message }) => code === "refused" && message.includes("HTTP 400");

  for (const name of steps) {
    let interruptions = 0;
    let next = await take(name, { dryRun: true });
    // Each attempt gets one write further, until a write that completes a part makes the step shorter.
    for (let allowed = 1; next.step === name; ) {
      let writes = 0;
      proxy.fault = ({ method }) => method !== "GET" && ++writes > allowed && { status: 400 };
      const isDone = await take(name, {}, interrupted).then(Boolean, (error) =>
        writes > allowed && isInterruption(error) ? false : Promise.reject(error),
      );
      const now = await deployed(backend);
      t.true(await opensslAccepts(now, now), name);
      if (isDone) break;
      t.true(++interruptions < 20, `${name} makes no progress`);
      const left = next.certificates.length;
      next = await take(name, { dryRun: true });
      allowed = next.certificates.length < left ? 1 : allowed + 1;
    }
    t.true(interruptions > 0, name);
  }

  t.false(await opensslAccepts(original, await deployed(backend)));
  await rotate(store, leaf);
  for (const name of steps) await take(name);
  for (const [name, signer] of [[ca], [middle, ca], [leaf, middle]]) {
    t.deepEqual((await store.read(name)).metadata, { name });
    t.is(await store.generator.signerOf(name), signer);
  }
});

test("whatever the old version signed, or may have signed, holds up retire by name", async (t) => {
  const { root, folder, vault, set, value, store, take, middle, ca } = await planted(t);
  const byHand = await issueUnder(await value(middle), { common_name: "by-hand" });
  await set(`${root}/by-hand`, "certificate", byHand);
  await set(`${root}/tls`, "json", { "tls.crt": byHand.certificate, "ca.crt": byHand.ca, "tls.key": "" });
  await set(`${root}/k8s`, "json", { "tls.crt": btoa(byHand.certificate) });
  await set(`${root}/trusted`, "json", { roots: (await value(ca)).certificate + byHand.ca });
  await set(`${root}/hidden`, "password", "may-be-anything");
  const narrow = await connect(
    t,
    await vault.as({
      "secret/*": ["create", "read", "update", "delete", "list"],
      [`secret/data/${folder}/hidden`]: ["deny"],
    }),
  );
  for (const name of steps.slice(0, 3)) await take(name, {}, narrow);

  const { message } = await t.throwsAsync(take("retire", {}, narrow));

  const named = new Set(
    [...message.matchAll(/"\S+\/([^/"]+)"( \(which may not be read\))?/g)].map(([, a, b]) => a + (b ?? "")),
  );
  t.deepEqual([...named], ["by-hand", "k8s#tls.crt", "tls#tls.crt", "hidden (which may not be read)"]);
  for (const name of ["by-hand", "k8s", "tls", "hidden"]) await store.delete(`${root}/${name}`);
  t.is((await take("retire", {}, narrow)).step, "retire");
});

test("a generated leaf that is kept in keys holds up retire with the command that reissues it", async (t) => {
  const { root, store, take, middle } = await planted(t);
  const recipe = { type: "certificate", parameters: { common_name: "web", ca: middle } };
  for (const [map, certificate] of Object.entries({ tls: "tls.crt", plain: "certificate" })) {
    const owned = { type: "certificate", fields: { certificate, private_key: "private_key" } };
    await managing(store, `${root}/${map}`, owned).write(recipe);
  }
  for (const name of steps.slice(0, 3)) await take(name);

  const { message } = await t.throwsAsync(take("retire"));

  t.notRegex(message, /delete/);
  const commands = [...message.matchAll(/credhub-tf rotate (\S+) --key ([\w.]+)/g)];
  t.is(commands.length, 2);
  for (const [, name, key] of commands) await rotateSecret(await secretRequested(store, name, { key }), noProgress);
  t.is((await take("retire")).step, "retire");
});

test("the search is never narrower than the user knows", async (t) => {
  const { root, folder, vault, store, take, ca, middle, leaf, generate } = await planted(t);
  await vault.api("POST", `sys/mounts/other-${folder}`, { type: "kv-v2" });
  const dryRun = true;

  await t.throwsAsync(step(store, ca), { message: /several KV mounts: .*"\/secret".* Give --path/ });
  await t.throwsAsync(take("stage", { paths: [root, `${root}/aps`] }), {
    message: /No secret is at or below "\S+aps"/,
  });
  const unlisting = await connect(t, await vault.as({ "secret/data/*": ["read"] }));
  await t.throwsAsync(take("stage", {}, unlisting), { message: /Grant this identity "list"/ });
  t.like(await take("stage", { dryRun, paths: [`${root}/apps`] }), { certificates: [ca, middle] });

  // Names that differ only in case are two secrets here.
  await generate(`${root}/pki/CA`, "certificate", authority);
  await generate(`${root}/apps/LEAF`, "certificate", { common_name: "leaf", ca: `${root}/pki/CA` });
  for (const name of ["stage", "switch"]) await take(name);
  t.deepEqual((await take("reissue")).certificates, [leaf]);
});

test("an identity that sees one mount needs no path, and only the documented grants", async (t) => {
  const { vault, folder, generate } = await vaultFixture.open(t);
  const mount = `pki-${folder}`;
  await vault.api("POST", `sys/mounts/${mount}`, { type: "kv-v2" });
  await vault.ready(mount);
  await generate(`/${mount}/ca`, "certificate", authority);
  await generate(`/${mount}/leaf`, "certificate", { common_name: "leaf", ca: `${mount}/ca` });
  const grants = {
    config: ["read"],
    "metadata/*": ["list"],
    "data/*": ["read"],
    "data/leaf": ["read", "update"],
    "metadata/leaf": ["update"],
    "data/ca": ["read", "update"],
    "metadata/ca": ["read", "update"],
    "data/ca.credhub-tf-next": ["create", "read", "update"],
    "metadata/ca.credhub-tf-next": ["update", "delete"],
    "data/ca.credhub-tf-ca": ["create", "read", "update"],
  };
  const rules = Object.fromEntries(Object.entries(grants).map(([path, may]) => [`${mount}/${path}`, may]));
  const store = await connect(t, await vault.as(rules));

  await vault.api("POST", `${mount}/config`, { max_versions: 1 });
  await t.throwsAsync(step(store, `${mount}/ca`), { message: /keeps only one version/ });
  await vault.api("POST", `${mount}/config`, { max_versions: 0 });

  for (const name of steps) t.like(await step(store, `${mount}/ca`), { step: name, searched: [`/${mount}`] });
});

test("the record is hidden and frozen, and costs other reads no request", async (t) => {
  const { vault, folder, store, take, ca, leaf, environment } = await planted(t);
  await take("stage");
  await store.setMetadata(ca, { owner: "ops" });
  const proxy = await faultProxy(t, environment);
  const counted = await connect(t, proxy.environment);

  const { metadata, transitional } = await counted.read(ca);
  proxy.requests.length = 0;
  await counted.read(leaf);

  t.is(proxy.requests.length, 1);
  t.deepEqual(metadata, { owner: "ops" });
  const sha256 = parseCertificates(transitional.value.reveal().certificate)[0].fingerprint256.replaceAll(":", "");
  const { custom_metadata } = (await vault.api("GET", `secret/metadata/${folder}/pki/ca`)).data;
  t.is(custom_metadata["credhub-tf.transitional"], `{"from":1,"next":1,"sha256":"${sha256}"}`);
  await t.throwsAsync(rotate(store, ca), { message: /Use "credhub-tf rotate-ca"/ });
  const reader = await connect(t, await vault.as({ [`secret/data/${folder}/pki/ca`]: ["read"] }));
  await t.throwsAsync(reader.read(ca), { message: /is being rotated.*ca\.credhub-tf-next/ });
  await store.delete(leaf);
  await managing(store, ca).remove("delete");
  await t.throwsAsync(store.read(`${ca}.credhub-tf-next`), { code: "not_found" });
});

test("an intermediate is staged again if the root that signed it was abandoned", async (t) => {
  const backend = await planted(t);
  const { set, take, ca, middle } = backend;
  await take("stage");
  await set(ca, "certificate", await issueUnder(undefined, authority));

  t.deepEqual((await take("stage")).certificates, [middle]);
  for (const name of steps.slice(1)) {
    await take(name);
    const now = await deployed(backend);
    t.true(await opensslAccepts(now, now), name);
  }
});

test("an uploaded CA is rotated to the files that are given, which may hold an ECDSA key", async (t) => {
  const { root, set, generate, store } = await vaultFixture.open(t);
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  await set(ca, "certificate", await issueUnder(undefined, authority));
  await generate(leaf, "certificate", { common_name: "leaf", ca });
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=new";
  const { stdout: text } = await succeeded(run("openssl", [...request.split(" "), "-addext", "keyUsage=keyCertSign"]));
  const successor = parseSuccessor({ path: "ca.pem", text }, { path: "ca.pem", text });
  await t.throwsAsync(step(store, ca, { paths: [root] }), { message: /was set by hand/ });

  for (const expected of steps) await step(store, ca, { paths: [root], expected, successor });

  const current = await store.read(ca);
  t.is(current.value.reveal().certificate, successor.certificate.toString());
  t.true(isSignedBy(await store.read(leaf), current));
});

test("a CA takes its next version into the trash, and its rotation goes on after a restore", async (t) => {
  const { store, take, ca } = await planted(t);
  await take("stage");
  const before = await store.read(ca);

  await managing(store, ca).remove("trash");

  await t.throwsAsync(store.read(`${ca}.credhub-tf-next`), { message: /trash/ });
  await managing(store, ca).restore();
  t.is((await store.read(ca)).transitional.id, before.transitional.id);
});

onEachFlavour("a pending version of a CA holds up stage, and staged resources follow a rotation", async (t, world) => {
  const { host, store, server } = world;
  const [ca, leaf] = ["/secret/ca", "/secret/leaf"];
  const staged = (label, more) => ({
    [`credhub_certificate.${label}`]: { name: `/secret/${label}`, common_name: label, staged: true, ...more },
    [`credhub_promotion.${label}`]: { cred_id: ref(`credhub_certificate.${label}`, "id") },
  });
  const signed = { ca: ref("credhub_certificate.ca", "name"), depends_on: ["credhub_promotion.ca"] };
  await succeeds(host.configure({ ...staged("ca", { is_ca: true }), ...staged("leaf", signed) }).apply());

  for (const expected of steps) {
    await step(server.open(), ca, { expected });
    const certificates = () => Promise.all([ca, leaf].map(async (name) => trustBundle(await store.read(name))));
    const before = await certificates();
    const { actions, warnings } = await succeeds(host.apply());
    t.deepEqual([actions, warnings], [{}, []], expected);
    t.deepEqual(await certificates(), before, expected);
    const held = ["ca", "leaf"].map((label) => host.attributes(`credhub_certificate.${label}`).certificate);
    t.deepEqual(held, before, expected);
  }

  await managing(server.open(), ca).stage({ type: "certificate", parameters: authority });
  await t.throwsAsync(step(server.open(), ca), { message: /staged version that is not published/ });
  t.is((await store.read(ca)).transitional, undefined);
});
