import { onEachFlavour, summaries } from "../../simulation/world.js";
import { onEachHost, onEachHostAndStore } from "../../support/matrix.js";
import { rawCredhub } from "../../support/raw-credhub.js";
import { credhubFixture, devServer } from "../../support/stores.js";
import { consumer, workspace } from "../../support/workspace.js";

const pinned = (name) => `
data "credhub_value" "db" { name = "${name}" }
ephemeral "credhub_value" "db" { cred_id = data.credhub_value.db.id }
${consumer("app", { db: "ephemeral.credhub_value.db.value" }, "data.credhub_value.db.revision")}`;

onEachHostAndStore(
  "the next plan sees a rotation, and apply delivers the planned version",
  async (t, host, { root, set, environment }) => {
    await set(`${root}/db`, "value", "first");
    const ws = await workspace(host, environment, pinned(`${root}/db`));
    await ws.apply();
    t.is(ws.read("db.received"), "first");
    t.false((await ws.plan()).hasChanges);

    const second = await set(`${root}/db`, "value", "second");
    t.true((await ws.plan()).hasChanges);
    await set(`${root}/db`, "value", "third");
    await ws.must(["apply", "saved.plan"]);

    t.is(ws.read("db.received"), "second");
    t.like(ws.attributes("data.credhub_value.db"), {
      id: second.id,
      version_created_at: second.createdAt,
      exists: true,
    });
  },
);

onEachHostAndStore(
  "cred_id, versions_back, key and allow_missing choose what is read",
  async (t, host, { root, set, environment }) => {
    const versions = [];
    for (const value of ["one", "two", "three"])
      versions.push(await set(`${root}/db`, "password", value, { owner: "ops" }));
    await set(`${root}/map`, "json", { host: "db.example", port: 5432 });
    const ws = await workspace(
      host,
      environment,
      `
data "credhub_password" "current" { name = "${root.slice(1)}/db" }
data "credhub_password" "plain" {
  cred_id            = "${versions[0].id}"
  plaintext_in_state = true
}
ephemeral "credhub_password" "by_id" {
  name    = "${root.slice(1)}/db"
  cred_id = "${versions[0].id}"
}
ephemeral "credhub_password" "back" {
  name          = "${root}/db"
  versions_back = 1
}
ephemeral "credhub_value" "field" {
  name = "${root}/map"
  key  = "port"
}
data "credhub_value" "absent" {
  name          = "${root}/absent"
  allow_missing = true
}
data "credhub_value" "too_far" {
  name          = "${root}/db"
  versions_back = 3
  allow_missing = true
}
ephemeral "credhub_value" "absent" {
  cred_id       = data.credhub_value.absent.id
  allow_missing = true
}
data "credhub_versions" "db" { name = "${root}/db" }
data "credhub_versions" "two" {
  name  = "${root}/db"
  limit = 2
}
${consumer("app", {
  by_id: "ephemeral.credhub_password.by_id.password",
  back: "ephemeral.credhub_password.back.password",
  field: "ephemeral.credhub_value.field.value",
  absent: 'coalesce(ephemeral.credhub_value.absent.value, "fallback")',
})}`,
    );

    await ws.apply();

    const received = ["by_id", "back", "field", "absent"].map((name) => ws.read(`${name}.received`));
    t.deepEqual(received, ["one", "two", "5432", "fallback"]);
    const current = ws.attributes("data.credhub_password.current");
    t.like(current, { name: `${root}/db`, id: versions[2].id, type: "password", metadata: { owner: "ops" } });
    t.is(current.password.value.sealed.fingerprint, current.fingerprint);
    t.like(ws.attributes("data.credhub_password.plain"), { name: `${root}/db`, password: { value: "one" } });
    t.like(ws.attributes("data.credhub_value.absent"), { exists: false, id: null, fingerprint: null });
    t.false(ws.attributes("data.credhub_value.too_far").exists);
    const history = ws.attributes("data.credhub_versions.db");
    t.deepEqual(history.ids, versions.map(({ id }) => id).reverse());
    t.deepEqual(
      history.versions.map(({ status }) => status),
      ["current", "previous", "previous"],
    );
    t.deepEqual(ws.attributes("data.credhub_versions.two").ids, history.ids.slice(0, 2));
  },
);

onEachHost("of two versions in one second, the later is read", async (t, host) => {
  let clock = Date.parse("2030-01-01T00:00:00Z");
  const { set, environment } = await devServer(t, { now: () => clock++ });
  const [first, second] = [await set("/db", "value", "first"), await set("/db", "value", "second")];
  const ws = await workspace(host, environment, pinned("/db"));

  await ws.apply();

  t.is(first.createdAt, second.createdAt);
  t.is(ws.read("db.received"), "second");
});

onEachHost("a staged certificate is not read until it is switched to", async (t, host) => {
  const { root, generate, environment } = await credhubFixture.open(t);
  const name = `${root}/ca`;
  const oldest = await generate(name, "certificate", { common_name: "ca", is_ca: true });
  const active = await generate(name, "certificate", { common_name: "ca", is_ca: true });
  const api = await rawCredhub(environment);
  const route = `/api/v1/certificates/${(await api("GET", `/api/v1/certificates?name=${name}`)).certificates[0].id}`;
  const staged = await api("POST", `${route}/regenerate`, { set_as_transitional: true });
  const ws = await workspace(
    host,
    environment,
    `
data "credhub_certificate" "now" { name = "${name}" }
data "credhub_certificate" "before" {
  name          = "${name}"
  versions_back = 1
}`,
  );
  const ids = () => ["now", "before"].map((label) => ws.attributes(`data.credhub_certificate.${label}`).id);

  await ws.apply();
  t.deepEqual(ids(), [active.id, oldest.id]);

  await api("PUT", `${route}/update_transitional_version`, { version: active.id });
  await ws.apply();
  t.deepEqual(ids(), [staged.id, active.id]);
});

onEachHost("a JSON document keeps its types and digits", async (t, host) => {
  const { root, setJson, environment } = await credhubFixture.open(t);
  await setJson(
    `${root}/doc`,
    '{"port":5432,"on":true,"n":null,"o":{"a":[1]},"big":9007199254740993,"f":0.1,"__proto__":[null]}',
  );
  const ws = await workspace(
    host,
    environment,
    `
data "credhub_json" "doc" {
  name               = "${root}/doc"
  plaintext_in_state = true
}
ephemeral "credhub_json" "doc" { name = "${root}/doc" }
${consumer("app", {
  data: "jsonencode(ephemeral.credhub_json.doc.data)",
  json: "ephemeral.credhub_json.doc.json",
  saved: "jsonencode(data.credhub_json.doc.data)",
})}`,
  );

  await ws.apply();

  const expected = '{"__proto__":[null],"big":9007199254740993,"f":0.1,"n":null,"o":{"a":[1]},"on":true,"port":5432}';
  t.is(ws.read("data.received"), expected);
  t.is(ws.read("saved.received"), expected);
  t.is(ws.read("json.received").replace(/\s/g, ""), expected);
});

onEachHostAndStore(
  "an hmac fingerprint changes with the value only, and needs its key",
  async (t, host, { root, set, environment }) => {
    const user = (password) => set(`${root}/u`, "user", { username: "app", password });
    await user("same");
    const ws = await workspace(
      host,
      { ...environment, CREDHUB_FINGERPRINT_KEY: "k".repeat(32) },
      `
provider "credhub" { fingerprint_mode = "hmac" }
data "credhub_user" "u" { name = "${root}/u" }
output "fingerprint" { value = data.credhub_user.u.fingerprint }`,
    );
    await ws.apply();
    t.regex(ws.outputs().fingerprint, /^hmac-sha256:[0-9a-f]{64}$/);

    await user("same");
    t.false((await ws.plan()).hasChanges);
    await user("other");
    t.true((await ws.plan()).hasChanges);
    t.regex(
      (await ws.attempt(["plan"], { CREDHUB_FINGERPRINT_KEY: "" })).text,
      /Error: No usable fingerprint key.* is not set/,
    );
  },
);

onEachHost("a secret that the host would normalise is not delivered", async (t, host) => {
  const { set, environment } = await devServer(t);
  await set("/db", "value", "cafe\u0301");
  const ws = await workspace(host, environment, pinned("/db"));

  const { text } = await ws.fails("apply", "-auto-approve");

  t.regex(text, /Error: The host would alter this secret.*"\/db" holds Unicode that is not in normal form C/);
  t.false(ws.has("db.received"));
});

onEachFlavour("only text that a reader delivers has to be in NFC", async (t, { host, set }) => {
  const name = "/secret/map";
  await set(name, "json", { odd: "cafe\u0301", fine: "caf\u00e9\n\u0303" });
  await set("/secret/keyed", "json", { "cafe\u0301": "x" });
  const errorsOf = async (address, config) => summaries((await host.configure({ [address]: config }).plan()).errors);

  for (const [address, config] of [
    ["ephemeral.credhub_value.a", { name, key: "odd" }],
    ["ephemeral.credhub_json.a", { name }],
    ["ephemeral.credhub_generic.a", { name: "/secret/keyed" }],
    ["ephemeral.credhub_secrets.a", { names: [name] }],
    ["data.credhub_value.a", { name, key: "odd", plaintext_in_state: true }],
  ])
    t.deepEqual(await errorsOf(address, config), ["The host would alter this secret"], address);
  t.deepEqual(await errorsOf("ephemeral.credhub_value.a", { name, key: "fine" }), []);
  t.deepEqual(await errorsOf("data.credhub_json.a", { name }), []);
});
