import { createPrivateKey, createPublicKey, generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { readTrustBundle } from "../../src/rotation/ca/rotate-ca.js";
import { parseSuccessor } from "../../src/rotation/ca/successor.js";
import { issueCertificate } from "../../src/secrets/generators/issue.js";
import { isSignedBy } from "../../src/secrets/inspection.js";
import { faultProxy, onceOn } from "../support/fault-proxy.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";
import { connect, credhubFixture, devServer } from "../support/stores.js";
import { issueUnder, step, steps } from "./harness.js";

const authority = { common_name: "ca", is_ca: true };
const successorOf = ({ certificate, private_key }) =>
  parseSuccessor({ path: "ca.pem", text: certificate }, { path: "ca.key", text: private_key });
const bundleOf = async (store, name) => (await readTrustBundle(store, name)).bundle;

test("an uploaded CA is rotated to the one in the files, which then signs", async (t) => {
  const { root, set, generate, store, value, environment: env } = await credhubFixture.open(t);
  const [ca, middle, leaf] = [`${root}/ca`, `${root}/middle`, `${root}/leaf`];
  const [old, next] = [await issueUnder(undefined, authority), await issueUnder(undefined, authority)];
  await set(ca, "certificate", old, { owner: "ops" });
  await generate(middle, "certificate", { common_name: "middle", is_ca: true, ca });
  await generate(leaf, "certificate", { common_name: "leaf", ca });
  // One file holds both the certificate and the key. It is saved as Windows saves it, and the key is in PKCS #8.
  const file = join(temporaryFolder(), "ca.pem");
  const key = createPrivateKey(next.private_key).export({ format: "pem", type: "pkcs8" });
  writeFileSync(file, `\ufeff${key}${next.certificate}`.replaceAll("\n", "\r\n"));

  await t.throwsAsync(step(store, ca), { message: /set by hand.*--certificate FILE and --private-key FILE/ });
  t.regex((await cli(["rotate-ca", ca, "--certificate", file], { env })).stderr, /together/);
  await succeeded(cli(["rotate-ca", ca, "--certificate", file, "--private-key", file], { env }));
  t.is(await bundleOf(store, ca), old.certificate + next.certificate);
  await t.throwsAsync(step(store, ca, { successor: successorOf(old) }), { message: /to another certificate/ });
  await step(store, ca, { expected: "switch", successor: successorOf(next) });
  t.is(await bundleOf(store, ca), next.certificate + old.certificate);
  for (const expected of ["reissue", "retire"]) await step(store, ca, { expected });

  t.is(await bundleOf(store, ca), next.certificate);
  t.is((await value(ca)).private_key, next.private_key);
  t.like((await store.authorities.versions(ca))[0], {
    isMarkedAsCa: true,
    generated: false,
    metadata: { owner: "ops" },
  });
  for (const name of [middle, leaf]) t.true(isSignedBy(await store.read(name), await store.read(ca)));
  await t.throwsAsync(step(store, ca, { successor: successorOf(next) }), { message: /nothing to rotate to/ });
  await t.throwsAsync(step(store, ca), { message: /set by hand/ });
});

test("a lost reply stages once, and an interrupted switch keeps both versions trusted", async (t) => {
  const { set, environment, versionCount } = await devServer(t);
  const [old, next] = [await issueUnder(undefined, authority), await issueUnder(undefined, authority)];
  await set("/ca", "certificate", old, { owner: "ops" });
  const proxy = await faultProxy(t, environment);
  const store = await connect(t, proxy.environment);

  proxy.fault = onceOn(({ url }) => url.endsWith("/versions"), "lose-reply");
  await step(store, "/ca", { successor: successorOf(next) });
  t.is(await versionCount("/ca"), 2);
  proxy.fault = onceOn(({ isWrite }) => isWrite, { status: 400 });
  await t.throwsAsync(step(store, "/ca"));
  t.is(await bundleOf(store, "/ca"), next.certificate + old.certificate);

  for (const expected of ["switch", "retire"]) await step(store, "/ca", { expected });
  t.like(await store.read("/ca"), { metadata: { owner: "ops" }, generated: false });
});

test("an uploaded intermediate is replaced during its root's rotation, and stays linked", async (t) => {
  const { root, set, generate, store, value } = await credhubFixture.open(t);
  const [ca, middle, leaf] = [`${root}/ca`, `${root}/middle`, `${root}/leaf`];
  const issueMiddle = async () => issueUnder(await value(ca), { common_name: "middle", is_ca: true });
  await generate(ca, "certificate", authority);
  await set(middle, "certificate", { ...(await issueMiddle()), ca: null, ca_name: ca }, { owner: "ops" });
  await generate(leaf, "certificate", { common_name: "leaf", ca: middle });
  for (const expected of ["stage", "switch"]) await step(store, ca, { expected });

  const successor = successorOf(await issueMiddle());
  for (const expected of steps) {
    if (expected === "stage" || expected === "switch") await t.throwsAsync(step(store, ca), { message: /not retired/ });
    await step(store, middle, { expected, successor });
  }
  await step(store, ca, { expected: "retire" });

  t.is((await store.authorities.linksOf(middle)).signer, ca);
  t.deepEqual((await store.read(middle)).metadata, { owner: "ops" });
  t.true(isSignedBy(await store.read(leaf), await store.read(middle)));
});

test("a CA that is renewed with its old key reaches its leaves, and retires beside one set by hand", async (t) => {
  const { root, set, generate, store, value } = await credhubFixture.open(t);
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  const old = await issueUnder(undefined, { ...authority, duration: 10 });
  const keys = { privateKey: createPrivateKey(old.private_key), publicKey: createPublicKey(old.private_key) };
  const certificate = issueCertificate({ ...authority, duration: 900 }, keys);
  await set(ca, "certificate", old);
  await generate(leaf, "certificate", { common_name: "leaf", ca });
  await set(`${root}/by-hand`, "certificate", await issueUnder(old, { common_name: "a" }));

  for (const expected of steps) await step(store, ca, { expected, successor: successorOf({ ...old, certificate }) });

  t.is((await value(leaf)).ca.trim(), certificate.trim());
});

test("files that could not give a working CA are refused", async (t) => {
  const ca = await issueUnder(undefined, authority);
  const leaf = await issueUnder(ca, { common_name: "leaf" });
  const pkcs8 = { format: "pem", type: "pkcs8" };
  const encrypted = createPrivateKey(ca.private_key).export({ ...pkcs8, cipher: "aes-256-cbc", passphrase: "x" });
  const elliptic = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export(pkcs8);

  for (const [files, message] of [
    [{ ...ca, certificate: ca.private_key }, /^"ca.pem" holds no certificate/],
    [{ ...ca, private_key: ca.certificate }, /^"ca.key" holds no private key/],
    [{ ...ca, private_key: encrypted }, /no passphrase/],
    [{ ...ca, private_key: elliptic }, /belongs to no certificate/],
    [{ ...ca, private_key: leaf.private_key }, /belongs to no certificate/],
    [leaf, /may not sign others/],
  ])
    t.throws(() => successorOf(files), { message });
});

test("a key that CredHub cannot store is refused, even in a dry run", async (t) => {
  const { root, generate, store } = await credhubFixture.open(t);
  await generate(`${root}/ca`, "certificate", authority);
  const successor = successorOf(await issueUnder(undefined, { ...authority, key_algorithm: "ecdsa-p256" }));

  await t.throwsAsync(step(store, `${root}/ca`, { successor, dryRun: true }), { message: /takes only RSA keys/ });
});
