import test from "ava";
import { rotate } from "../../rotation/harness.js";
import { credhubTf, credhubTfSucceeds } from "../../simulation/commands.js";
import { certificatesIn, trustBundleOf, verifies } from "../../simulation/trust.js";
import { createWorld, onEachFlavour, ref, succeeds, summaries } from "../../simulation/world.js";

const [ca, leaf] = ["/secret/pki/ca", "/secret/apps/leaf"];
const [caAt, leafAt] = ["credhub_certificate.ca", "credhub_certificate.leaf"];
const keys = { certificate: "tls.crt", private_key: "tls.key" };
const authority = (more) => ({ [caAt]: { name: ca, common_name: "ca", is_ca: true, ...more } });
const signed = (more) => ({ [leafAt]: { name: leaf, common_name: "leaf", ca: ref(caAt, "name"), ...more } });
const promoted = (label) => ({
  [`credhub_promotion.${label}`]: { cred_id: ref(`credhub_certificate.${label}`, "id") },
});
const apply = (host, blocks, options) => succeeds(host.configure(Object.assign({}, ...blocks)).apply(options));

const pemOf = ({ value }, name) => value(name).certificate ?? value(name)["tls.crt"];
const bundleOf = (world, name = ca) => trustBundleOf(world.host, name);
const isTrusted = async (world, name = leaf, by = ca) => verifies(pemOf(world, name), await bundleOf(world, by));
const trustedCount = async (world, name) => certificatesIn(await bundleOf(world, name)).length;
const step = (world, name) => credhubTf(world, "rotate-ca", ca, { step: name });
async function take(world, ...names) {
  for (const name of names) await credhubTfSucceeds(world, "rotate-ca", ca, { step: name });
}

const changes = {
  "an edit": () => [{ duration: 900 }],
  "-replace": () => [{}, { replace: [caAt] }],
  taint: ({ host }) => [host.taint(caAt)],
  "a due schedule": ({ clock }) => [void clock.advanceDays(31)],
  "a rename": () => [{ name: "/secret/pki/renamed" }],
};

for (const [title, change] of Object.entries(changes)) {
  onEachFlavour(`${title} of a CA reissues its leaves in the same apply, and ends the old trust`, async (t, world) => {
    const middle = { name: "/secret/pki/middle", common_name: "middle", is_ca: true, ca: ref(caAt, "name") };
    const below = [{ "credhub_certificate.middle": middle }, signed({ ca: ref("credhub_certificate.middle", "name") })];
    const keyed = { "credhub_certificate.keyed": { ...signed({ keys })[leafAt], name: "/secret/apps/map" } };
    await apply(world.host, [authority({ rotate_interval: "30d" }), ...below, keyed]);
    const before = pemOf(world, ca);

    const [more, options] = change(world);
    await apply(world.host, [authority({ rotate_interval: "30d", ...more }), ...below, keyed], options);

    const root = more?.name ?? ca;
    t.not(pemOf(world, root), before);
    for (const [name, by] of [
      [middle.name, root],
      [leaf, middle.name],
      ["/secret/apps/map", root],
    ]) {
      t.true(await isTrusted(world, name, by), name);
      t.is(await trustedCount(world, by), 1, by);
    }
    t.is(world.value(ca) === undefined, root !== ca);
    t.deepEqual((await succeeds(world.host.plan())).actions, {});
  });
}

for (const [kind, more] of Object.entries({ whole: {}, "in keys": { keys } })) {
  onEachFlavour(`another state's leaf (${kind}) holds a CA's old version until it is reissued`, async (t, world) => {
    const other = world.newHost();
    await apply(world.host, [authority()]);
    await apply(other, [signed({ ca, ...more })]);
    t.regex((await credhubTf(world, "rotate", ca)).error, /has signed "\/secret\/apps\/leaf".*rotate-ca/);

    for (const duration of [900, 901]) await apply(world.host, [authority({ duration })]);

    t.true(await isTrusted(world));
    t.is(await trustedCount(world), 2);
    t.regex((await step(world, "retire")).error, /not retired.*\/secret\/apps\/leaf/);
    await succeeds(other.apply());
    t.true(await isTrusted(world));
    t.is(await trustedCount(world), 1);
    t.regex((await credhubTf(world, "rollback", ca)).error, /is in use/);
  });
}

onEachFlavour("-target on a root keeps the whole old chain trusted", async (t, world) => {
  const middle = { name: "/secret/pki/middle", common_name: "middle", is_ca: true, ca: ref(caAt, "name") };
  const below = [{ "credhub_certificate.middle": middle }, signed({ ca: ref("credhub_certificate.middle", "name") })];
  await apply(world.host, [authority(), ...below]);
  const oldMiddle = pemOf(world, middle.name);

  await apply(world.host, [authority({ duration: 900 }), ...below], { target: ["credhub_certificate.middle"] });

  t.true(await isTrusted(world, leaf, middle.name));
  t.true(verifies(oldMiddle, await bundleOf(world)));
  await succeeds(world.host.apply());
  t.deepEqual([await trustedCount(world), await trustedCount(world, middle.name)], [1, 1]);
});

for (const flavour of ["vault", "credhub"]) {
  test(`simulated ${flavour}: a leaf with a literal ca follows it, and is destroyed with it`, async (t) => {
    const world = createWorld(flavour, { parallelism: 10 });
    await apply(world.host, [authority()]);
    await apply(world.host, [signed({ ca }), authority()]);

    await apply(world.host, [signed({ ca }), authority({ duration: 900 })]);
    t.true(await isTrusted(world));
    await succeeds(world.host.apply());
    t.true(verifies(pemOf(world, leaf), pemOf(world, ca)));

    const removing = await world.host.configure(signed({ ca })).plan();
    t.deepEqual(summaries(removing.errors), ["A secret that is still read would be removed"]);
    await succeeds(world.host.configure({ ...signed({ ca }), ...authority({ duration: 900 }) }).destroy());
    t.deepEqual([world.value(ca), world.value(leaf)], [undefined, undefined]);
  });
}

onEachFlavour("a CA whose block is deleted stays in the store for another state's leaf", async (t, world) => {
  await apply(world.host, [authority({ on_destroy: "delete" })]);
  await apply(world.newHost(), [signed({ ca })]);

  const { warnings } = await apply(world.host, []);

  t.true(summaries(warnings).includes("The CA stays for as long as its certificates need it"));
  t.true(await isTrusted(world));
});

onEachFlavour("deleting a CA with its leaves leaves nothing", async (t, world) => {
  await apply(world.host, [authority({ on_destroy: "delete" }), signed({ on_destroy: "delete" })]);
  await apply(world.host, [authority({ on_destroy: "delete", duration: 900 }), signed({ on_destroy: "delete" })]);
  await succeeds(world.host.destroy());
  t.deepEqual(world.server.contents.names(), []);
});

onEachFlavour("a leaf that is on no list is found, and its CA's old version is never pruned", async (t, world) => {
  await apply(world.host, [authority()]);
  await world.generate(leaf, "certificate", { common_name: "leaf", ca });

  for (let duration = 900; duration < 912; duration++) await apply(world.host, [authority({ duration })]);

  t.true(await isTrusted(world));
  t.is(await trustedCount(world), 2);
});

test("a CA whose leaves cannot all be looked for stays trusted until it is retired", async (t) => {
  const world = createWorld("vault");
  await world.generate(ca, "certificate", { common_name: "ca", is_ca: true });
  await world.generate(leaf, "certificate", { common_name: "leaf", ca });
  await apply(world.host, [authority({ on_exists: "adopt" })]);
  const all = ["create", "read", "update", "patch", "delete", "list"];
  world.server.contents.policy = { "secret/data/pki/*": all, "secret/metadata/pki/*": all, "secret/config": ["read"] };

  const { warnings } = await apply(world.host, [authority({ duration: 900 })]);
  t.regex(warnings.map(({ detail }) => detail).join(), /rotate-ca \/secret\/pki\/ca --step retire/);
  t.deepEqual((await apply(world.host, [authority({ duration: 901 })])).warnings, []);

  world.server.contents.policy = { "*": all };
  t.true(await isTrusted(world));
  await credhubTfSucceeds(world, "rotate", leaf);
  t.is(await trustedCount(world), 2);
  await take(world, "retire");
  t.is(await trustedCount(world), 1);
});

onEachFlavour("a staged CA and a staged leaf change together, and plan nothing during rotate-ca", async (t, world) => {
  const rest = [promoted("ca"), signed({ staged: true, depends_on: ["credhub_promotion.ca"] }), promoted("leaf")];
  await apply(world.host, [authority({ staged: true }), ...rest]);

  await apply(world.host, [authority({ staged: true, duration: 900 }), ...rest]);
  t.true(await isTrusted(world));
  t.is(await trustedCount(world), 1);

  for (const name of ["stage", "switch", "reissue", "retire"]) {
    await take(world, name);
    t.deepEqual((await succeeds(world.host.apply())).actions, {}, name);
    t.true(await isTrusted(world), name);
  }
});

for (const [kind, more] of Object.entries({ whole: {}, "in keys": { keys } })) {
  onEachFlavour(`a pending leaf (${kind}) holds up a rotation, and stays trusted`, async (t, world) => {
    const other = world.newHost();
    await apply(world.host, [authority()]);
    await apply(other, [signed({ ca, staged: true, ...more })]);
    t.regex((await step(world, "stage")).error, /not published yet of "\/secret\/apps\/leaf"/);

    await apply(world.host, [authority({ duration: 900 })]);
    await credhubTfSucceeds(world, "promote", leaf, { key: more.keys?.certificate });
    t.true(await isTrusted(world));

    await apply(other, [signed({ ca, staged: true, ...more }), promoted("leaf")]);
    await take(world, "stage");
    await credhubTfSucceeds(world, "rotate", leaf, { key: more.keys?.certificate });
    await take(world, "switch");
    t.false((await step(world, "reissue")).ok);
    t.false((await step(world, "retire")).ok);
    await credhubTfSucceeds(world, "promote", leaf, { key: more.keys?.certificate });
    await (more.keys ? succeeds(other.apply()) : take(world, "reissue"));
    await take(world, "retire");
    t.true(await isTrusted(world));
  });
}

onEachFlavour("a leaf is not rolled back to before its CA switched", async (t, world) => {
  await apply(world.host, [authority(), signed()]);
  await take(world, "stage", "switch", "reissue");
  t.regex((await credhubTf(world, "rollback", leaf)).error, /not signed by the active version of its CA/);

  await credhubTfSucceeds(world, "rotate", leaf);
  await credhubTfSucceeds(world, "rollback", leaf);
  await take(world, "retire");
  t.true(await isTrusted(world));
});

test("a rotation on Vault survives the loss of the CA's metadata at each step", async (t) => {
  const world = createWorld("vault");
  await apply(world.host, [authority(), signed()]);

  for (const name of ["stage", "switch", "reissue"]) {
    await take(world, name);
    const bundle = await bundleOf(world);
    world.server.contents.putMetadata(ca, { owner: "x" });
    t.is(await bundleOf(world), bundle, name);
    const before = pemOf(world, leaf);
    await succeeds(world.host.apply());
    t.deepEqual([await bundleOf(world), pemOf(world, leaf)], [bundle, before], name);
    const editing = await world.host.configure({ ...authority({ duration: 900 }), ...signed() }).plan();
    t.deepEqual(summaries(editing.errors), ["This CA is being rotated"]);
    world.host.configure({ ...authority(), ...signed() });
    world.server.contents.putMetadata(ca, { owner: "y" });
  }

  await take(world, "retire", "stage");
  t.true(await isTrusted(world));
});

onEachFlavour("a CA's change leaves its leaf trusted, whichever of its writes fails", async (t, { flavour }) => {
  for (let at = 1, struck = true; struck; at++) {
    const world = createWorld(flavour);
    await apply(world.host, [authority(), signed()]);
    world.server.setFault({ on: ({ changes }) => changes, at, when: "after", kind: "outage" });
    await world.host.configure({ ...authority({ duration: 900 }), ...signed() }).apply();
    struck = world.server.faultStruck;
    world.server.setFault();

    t.true(await isTrusted(world), `write ${at}`);
    await succeeds(world.host.apply());
    t.deepEqual([await isTrusted(world), await trustedCount(world)], [true, 1], `write ${at}`);
  }
});

onEachFlavour("a plan of an unchanged CA and its leaves reads each of them once", async (t, world) => {
  const leaves = [1, 2, 3].map((n) => ({ [`${leafAt}${n}`]: signed({ name: leaf + n })[leafAt] }));
  for (const duration of [900, 901]) await apply(world.host, [authority({ duration }), ...leaves]);
  world.server.calls.length = 0;

  await succeeds(world.host.plan());

  t.is(
    world.server.calls.filter(({ method, request }) => method !== "mount" && !request.url.searchParams.has("name-like"))
      .length,
    4,
  );
  t.false(world.server.contents.names().some((name) => /leaf\d\./.test(name)));
});

onEachFlavour("a CA that is restored over another keeps that one's leaves trusted", async (t, world) => {
  await apply(world.host, [authority()]);
  await apply(world.host, []);
  await apply(world.host, [authority(), signed()]);

  await credhubTfSucceeds(world, "restore", ca, { overwrite: true });

  t.false(verifies(pemOf(world, leaf), pemOf(world, ca)));
  t.true(await isTrusted(world));
});

test("a token that runs out at any write of reissue fails the step, and the next rotation retires", async (t) => {
  for (let allowed = 1, isDone = false; !isDone; allowed++) {
    const world = createWorld("vault");
    const { contents } = world.server;
    const { policy } = contents;
    await apply(world.host, [authority(), signed()]);
    await take(world, "stage", "switch");
    let writes = 0;
    world.server.afterCall = ({ changes }) => {
      if (changes && ++writes === allowed) contents.policy = {};
    };

    isDone = (await step(world, "reissue")).ok;

    Object.assign(world.server, { afterCall() {} }).contents.policy = policy;
    t.is(verifies(pemOf(world, leaf), pemOf(world, ca)), isDone);
    await take(world, ...(isDone ? [] : ["reissue"]), "retire", "stage", "switch", "reissue", "retire");
    t.true(await isTrusted(world));
  }
});

onEachFlavour("a leaf that may only read its CA is issued, and found when the CA changes", async (t, { flavour }) => {
  const everything = ["create", "read", "update", "patch", "delete", "list"];
  const grants = [
    { path: "/secret/apps/*", operations: ["read", "write", "delete"] },
    { path: ca, operations: ["read"] },
  ];
  const world = createWorld(flavour, { grants });
  await world.generate(ca, "certificate", { common_name: "ca", is_ca: true });
  const apps = { "secret/data/apps/*": everything, "secret/metadata/apps/*": everything };
  if (flavour === "vault") world.server.contents.policy = { ...apps, "secret/data/pki/ca": ["read"] };

  const { warnings } = await apply(world.host, [signed({ ca, keys })]);

  t.regex(warnings[0].detail, /ca\.credhub-tf-ca/);
  await t.throwsAsync(rotate(world.store, ca), { message: /has signed "\/secret\/apps\/leaf"/ });
});
