import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { parse as parseYaml } from "yaml";
import { findSecrets } from "../../../src/provider/readers/template-secrets.js";
import { pinsOf } from "../../../src/scan/pins/held.js";
import { parseTemplate } from "../../../src/secrets/template/parse.js";
import { renderTemplate } from "../../../src/secrets/template/render.js";
import { onEachFlavour, ref, succeeds } from "../../simulation/world.js";
import { onEachHostAndStore, onEachStore } from "../../support/matrix.js";
import { run, succeeded, temporaryFolder } from "../../support/process.js";
import { workspace } from "../../support/workspace.js";

const awkward = ['say "hi"', "it's", "two\nlines\n", "((s0))", "a: b # c", "back\\slash", "e\u0301 😀", "007", " no "];

onEachHostAndStore(
  "a manifest of 200 placeholders reaches a write-only consumer, once for each change",
  async (t, host, backend) => {
    const { root, set, value, versionCount, environment } = backend;
    const values = Object.fromEntries(
      Array.from({ length: 200 }, (_, index) => [
        `s${index}`,
        `${awkward[index % awkward.length]}`.repeat(1 + (index % 2)),
      ]),
    );
    values.s1 = { port: 5432, list: ["canary", true] };
    for (const [name, held] of Object.entries(values))
      await set(`${root}/${name}`, name === "s1" ? "json" : "value", held);
    const ws = await workspace(
      host,
      environment,
      `
data "credhub_template" "it" {
  template = file("manifest.yml")
  format   = "yaml"
  paths    = ["${root}"]
  vars     = { zones = ["z1", 2] }
}
ephemeral "credhub_template" "it" {
  template = data.credhub_template.it.template
  format   = "yaml"
  cred_ids = data.credhub_template.it.ids
  vars     = data.credhub_template.it.vars
}
resource "credhub_generic" "consumer" {
  name            = "${root}/consumer"
  type            = "value"
  data_value_wo   = ephemeral.credhub_template.it.rendered
  data_wo_version = data.credhub_template.it.revision
}`,
    );
    const manifest = Object.keys(values)
      .map((name) => `${name}: ((${name}))\n`)
      .join("");
    async function applied(expected, writes) {
      await ws.apply();
      t.deepEqual(
        [parseYaml(await value(`${root}/consumer`)), await versionCount(`${root}/consumer`)],
        [expected, writes],
      );
    }

    ws.write("manifest.yml", manifest);
    await applied(values, 1);
    await set(`${root}/s7`, "value", "rotated");
    await applied({ ...values, s7: "rotated" }, 2);
    ws.write("manifest.yml", `${manifest}added: ((zones))\n`);
    await applied({ ...values, s7: "rotated", added: ["z1", 2] }, 3);
    t.false((await ws.plan()).hasChanges);
  },
);

const [data, ephemeral] = ["data.credhub_template.it", "ephemeral.credhub_template.it"];
const consumer = {
  "credhub_generic.consumer": { name: "/secret/consumer", type: "value", data_value_wo: ref(ephemeral, "rendered") },
};
const pinned = (body) => ({
  [data]: body,
  [ephemeral]: { template: body.template, format: body.format, vars: body.vars, cred_ids: ref(data, "ids") },
  ...consumer,
});

onEachFlavour("paths are tried in order, each secret is read once, and state pins it", async (t, world) => {
  const { host, server, set, value } = world;
  const near = await set("/secret/app/db", "user", { username: "app", password: "near" });
  await set("/secret/db", "user", { username: "app", password: "far" });
  const token = await set("/secret/token", "password", "t");
  const template = "((db.username)):((db.password)) ((/secret/app/db.password)) ((token)) ((token.password))";
  const body = { template, paths: ["secret/app/", "/secret"] };

  await succeeds(host.configure({ [data]: body }).plan());
  // The version that set the used keys is looked up in a page of the history.
  const reads = server.calls.filter(
    ({ method, request }) => method === "read" && !request.url.searchParams.has("versions"),
  );
  t.deepEqual(
    reads
      .map(({ name }) => name)
      .filter((name) => !name.endsWith("-keys"))
      .sort(),
    [
      "/secret/app/db",
      "/secret/app/token",
      "/secret/app/token.credhub-tf-next",
      "/secret/app/token.credhub-tf-placeholder",
      "/secret/token",
    ],
  );

  await succeeds(host.configure(pinned(body)).apply());
  t.is(value("/secret/consumer"), "app:near near t t");
  const pins = pinsOf({ type: "credhub_template", attributes: host.attributes(data) });
  t.deepEqual(Object.fromEntries(pins.map(({ secret, id }) => [secret, id.split("#")[0]])), {
    [near.name]: near.id,
    [token.name]: token.id,
  });
  t.is(pins.length, 2);
});

test("all names are looked up at once", async (t) => {
  const waiting = [];
  const names = Array.from({ length: 50 }, (_, index) => `s${index}`);
  // No lookup ends before the last has begun.
  const lookup = (name) =>
    new Promise((resolve) => {
      waiting.push(() => resolve(name));
      if (waiting.length === names.length) for (const finish of waiting) finish();
    });
  t.deepEqual((await findSecrets(names, lookup)).absences, names);
});

onEachFlavour("one error lists every missing name and key", async (t, { host, set }) => {
  await set("/secret/doc", "json", { token: "canary" });
  const body = {
    template: "((one)) ((/secret/two)) ((one)) ((doc.tokne)) ((a//b))",
    paths: ["/secret/app", "/secret"],
  };

  const { errors } = await host.configure({ [data]: body }).plan();

  t.is(errors.length, 1);
  const [one, two, invalid, key] = errors[0].detail.split("\n");
  t.is(one, '- "one" was not found at "/secret/app/one" or "/secret/one".');
  t.is(two, '- "/secret/two" was not found at "/secret/two".');
  t.regex(invalid, /a\/\/b" cannot be a secret's name/);
  t.is(key, '- "((doc.tokne))" names a key that "/secret/doc" does not have.');
});

onEachFlavour("a saved plan delivers the planned versions, and no others", async (t, { host, set, value }) => {
  await set("/secret/a", "value", "planned");
  const plan = await host.configure(pinned({ template: "((/secret/a))" })).plan();
  await set("/secret/a", "value", "later");
  await succeeds(host.applySaved(plan));
  t.is(value("/secret/consumer"), "planned");

  const unpinned = { [ephemeral]: { template: "((/secret/a))", cred_ids: {} }, ...consumer };
  t.regex((await host.configure(unpinned).plan()).errors[0].detail, /"\/secret\/a" has no entry in cred_ids/);
  await succeeds(host.configure({ [ephemeral]: { template: "((/secret/a))" }, ...consumer }).apply());
  t.is(value("/secret/consumer"), "later");
});

onEachFlavour("a secret that a template names cannot be removed in the same run", async (t, { host, versionCount }) => {
  await succeeds(host.configure({ "credhub_password.a": { name: "/secret/a" } }).apply());
  const { ok } = await host.configure({ [data]: { template: "((a))", paths: ["/secret"] } }).apply();
  t.deepEqual([ok, versionCount("/secret/a")], [false, 1]);
});

onEachFlavour("the revision of a set moves when a member changes, joins or leaves", async (t, { host, set, store }) => {
  const address = "data.credhub_secrets.it";
  const revision = async (body = { path: "/secret/app" }) => {
    await succeeds(host.configure({ [address]: body }).apply());
    return host.attributes(address).revision;
  };
  await set("/secret/app/a", "value", "1");
  await set("/secret/app/b", "value", "1");
  const first = await revision();
  await set("/secret/other", "value", "1");
  t.is(await revision({ names: ["/secret/app/b", "/secret/app/a"] }), first);

  await set("/secret/app/c", "value", "1");
  t.not(await revision(), first);
  await store.delete("/secret/app/c");
  t.is(await revision(), first);
  await set("/secret/app/a", "value", "2");
  t.not(await revision(), first);
});

async function revisionOf({ host }, body) {
  await succeeds(host.configure(pinned(body)).apply());
  return host.attributes(data).revision;
}

onEachFlavour("the revision follows only the keys and the plain values that are used", async (t, world) => {
  const { set, value } = world;
  const template = "((/secret/map.a)) ((/secret/token)) ((/secret/user.username)) ((site.domain))";
  const revision = (site = {}) => revisionOf(world, { template, vars: { site: { domain: "d", ...site } } });
  await set("/secret/map", "json", { a: "1", b: "1" });
  await set("/secret/token", "json", { value: "t" });
  await set("/secret/user", "user", { username: "app", password: "1" });
  const first = await revision();

  await set("/secret/map", "json", { a: "1", b: "2", c: "2" });
  await set("/secret/token", "json", { value: "t", other: "canary" });
  await set("/secret/user", "user", { username: "app", password: "2" });
  t.deepEqual([await revision({ unused: 1 }), value("/secret/consumer")], [first, "1 t app d"]);

  t.not(await revision({ domain: "e" }), first);
  await set("/secret/map", "json", { a: "2" });
  t.not(await revision(), first);
  t.is(value("/secret/consumer"), "2 t app d");
});

onEachFlavour(
  "a key that is built from another key of its own map settles",
  async (t, { host, set, value, versionCount }) => {
    await set("/secret/app", "json", { password: "p" });
    const template = "pg://app:((/secret/app.password))@db";
    host.configure({
      [data]: { template },
      [ephemeral]: { template, cred_ids: ref(data, "ids") },
      "credhub_generic.url": {
        ...{ name: "/secret/app", key: "url", type: "value" },
        ...{ data_value_wo: ref(ephemeral, "rendered"), data_wo_version: ref(data, "revision") },
      },
    });

    for (let apply = 0; apply < 3; apply++) await succeeds(host.apply());

    t.deepEqual([value("/secret/app"), versionCount("/secret/app")], [{ password: "p", url: "pg://app:p@db" }, 2]);
  },
);

onEachFlavour("vars must be a map, and may hold no sealed secret", async (t, { host, set }) => {
  await set("/secret/a", "password", "canary");
  const reader = { "data.credhub_password.a": { name: "/secret/a" } };
  const errorFor = async (vars) =>
    (await host.configure({ ...reader, [data]: { template: "((a))", vars } }).plan()).errors[0].detail;

  t.regex(await errorFor("a: 1"), /Give a map/);
  t.regex(await errorFor(ref("data.credhub_password.a", "password")), /sealed secret/);
});

onEachStore("a user's hash and an SSH key's fingerprint are those of the standard tools", async (t, backend) => {
  const { root, set, generate, store } = backend;
  // A password as long as one digest is where implementations of this hash go wrong.
  const password = "é".repeat(32);
  await set(`${root}/user`, "user", { username: "app", password });
  await generate(`${root}/key`, "ssh", { key_algorithm: "ed25519" });
  const outline = await parseTemplate(
    "((user.password_hash)) ((key.public_key_fingerprint)) ((key.public_key))",
    "text",
  );
  async function filled() {
    const { secrets } = await findSecrets(["user", "key"], (name) => store.read(`${root}/${name}`));
    return renderTemplate(outline, { secrets, vars: new Map() }).reveal();
  }

  const text = await filled();

  const [hash, fingerprint, ...publicKey] = text.split(" ");
  const file = join(temporaryFolder(), "key.pub");
  writeFileSync(file, publicKey.join(" "));
  t.is((await succeeded(run("openssl", ["passwd", "-6", "-salt", hash.split("$")[2], password]))).stdout.trim(), hash);
  t.true((await succeeded(run("ssh-keygen", ["-lf", file]))).stdout.includes(` SHA256:${fingerprint} `));
  t.is(await filled(), text);
});
