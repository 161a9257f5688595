import test from "ava";
import { rotateSecret } from "../../src/rotation/rotate.js";
import { isSameCertificate, isSignedBy } from "../../src/secrets/inspection.js";
import { linkedCopy } from "../../src/stores/linked-copy.js";
import { managing, secretAt } from "../support/managed.js";
import { onEachStore } from "../support/matrix.js";
import { connect, credhubFixture, devServer, vaultFixture } from "../support/stores.js";
import { noProgress, rotate, step, steps } from "./harness.js";

const authority = { common_name: "ca", is_ca: true };

test("a leaf that spells its CA in another case holds up rotate, and is reissued by rotate-ca", async (t) => {
  const { root, generate, store, versionCount } = await credhubFixture.open(t);
  const [ca, leaf] = [`${root}/CA`, `${root}/leaf`];
  await generate(ca, "certificate", authority);
  await generate(leaf, "certificate", { common_name: "leaf", ca: `${root}/ca` });

  await t.throwsAsync(rotate(store, ca), { message: /has signed "\S+\/leaf"\. Use "credhub-tf rotate-ca"/ });
  t.is(await versionCount(ca), 1);
  for (const expected of steps) await step(store, ca, { expected });
  t.true(isSignedBy(await store.read(leaf), await store.read(ca)));
});

test("a leaf that may not be read holds up rotate and retire", async (t) => {
  const { generate, as, store: everything } = await devServer(t);
  await generate("/q/ca", "certificate", authority);
  await generate("/hidden", "certificate", { common_name: "leaf", ca: "/q/ca" });
  const store = await connect(t, as("narrow", [{ path: "/q/*", operations: ["read", "write"] }]));
  const message = /"\/hidden" \(which may not be read\)/;

  await t.throwsAsync(rotate(store, "/q/ca"), { message });
  for (const expected of ["stage", "switch"]) await step(store, "/q/ca", { expected });
  await t.throwsAsync(step(store, "/q/ca"), { message });

  t.truthy((await store.read("/q/ca")).transitional);
  for (const expected of ["reissue", "retire"]) await step(everything, "/q/ca", { expected });
});

test("a CA whose key usage leaves out signing is guarded too", async (t) => {
  const { root, generate, store } = await credhubFixture.open(t);
  await generate(`${root}/ca`, "certificate", { ...authority, key_usage: ["digital_signature"] });
  await generate(`${root}/leaf`, "certificate", { common_name: "leaf", ca: `${root}/ca` });

  await t.throwsAsync(rotate(store, `${root}/ca`), { message: /is in use/ });
  t.is((await step(store, `${root}/ca`)).step, "stage");
});

test("an owner of keys cannot write to a CA between the steps of its rotation", async (t) => {
  const { root, generate, store, versionCount } = await vaultFixture.open(t);
  const ca = `${root}/ca`;
  await generate(ca, "certificate", { ...authority, key_algorithm: "ecdsa-p256" });
  const pair = { type: "certificate", fields: { certificate: "certificate", private_key: "private_key" } };
  await step(store, ca, { paths: [root], expected: "stage" });

  for (const staged of [undefined, false, true]) {
    const forced = rotateSecret(secretAt(store, ca, pair), noProgress, { force: true, staged });
    await t.throwsAsync(forced, { message: /is being rotated/ });
  }

  t.deepEqual([await versionCount(ca), await versionCount(`${ca}.credhub-tf-next`)], [1, 1]);
});

test("neither a former child nor the child of a CA with a similar name holds up rotate", async (t) => {
  const { root, generate, store } = await credhubFixture.open(t);
  const [unused, used] = [`${root}/a_b`, `${root}/a-b`];
  for (const ca of [unused, used]) {
    await generate(ca, "certificate", authority);
    await generate(`${root}/moved`, "certificate", { common_name: "moved", ca });
  }
  await generate(`${root}/leaf`, "certificate", { common_name: "leaf", ca: used });

  t.deepEqual((await store.authorities.linksOf(unused)).signs.sort(), [`${root}/leaf`, `${root}/moved`]);
  t.true((await rotate(store, unused)).isAuthority);
});

test("a copy that has a recipe on record is reissued, and a leaf under a reserved name is left alone", async (t) => {
  const { root, generate, store } = await credhubFixture.open(t);
  const [ca, leaf, staged] = [`${root}/ca`, `${root}/leaf`, `${root}/leaf.credhub-tf-next`];
  await generate(ca, "certificate", authority);
  const copy = await linkedCopy(store, await generate(staged, "certificate", { common_name: "leaf", ca }), ca);
  await store.write(leaf, copy, { replaces: null, metadata: null, records: { recipe: { ca } } });

  for (const expected of steps) await step(store, ca, { expected });

  t.true(isSignedBy(await store.read(leaf), await store.read(ca)));
  t.true(isSameCertificate(await store.read(staged), copy));
});

onEachStore("a CA and a leaf that were restored are rotated as before the trash", async (t, backend) => {
  const { root, generate, store } = backend;
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  await generate(ca, "certificate", authority);
  await generate(leaf, "certificate", { common_name: "leaf", ca });
  for (const name of [leaf, ca]) await managing(store, name).remove("trash");
  for (const name of [ca, leaf]) await managing(store, name).restore();
  const before = await store.read(ca);

  for (const expected of steps) await step(store, ca, { expected, paths: [root] });

  t.false(isSameCertificate(await store.read(ca), before));
  t.true(isSignedBy(await store.read(leaf), await store.read(ca)));
});
