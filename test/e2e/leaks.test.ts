import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { holdsSecret, keyCanary, unzipped } from "../support/leaks.js";
import { onEachHostAndStore, onEachStore, onEveryPair } from "../support/matrix.js";
import { otherState } from "../support/other-state.js";
import { consumer, workspace } from "../support/workspace.js";

const parts = {
  value: "value",
  password: "password",
  user: "password",
  json: "json",
  generic: 'credential["token"]',
  certificate: "private_key",
  rsa: "private_key",
  ssh: "private_key",
};

async function plantCanaries({ root, set, generate }) {
  const canaries = {};
  const canary = (kind) => (canaries[kind] = `canary-${randomBytes(12).toString("hex")}`);
  await set(`${root}/value`, "value", canary("value"));
  await set(`${root}/password`, "password", canary("password"));
  await set(`${root}/user`, "user", { username: "app", password: canary("user") });
  await set(`${root}/json`, "json", { deep: { token: canary("json") } });
  await set(`${root}/generic`, "json", { token: canary("generic") });
  for (const type of ["certificate", "rsa", "ssh"]) {
    const parameters = type === "certificate" ? { common_name: "canary", self_sign: true } : {};
    canaries[type] = keyCanary((await generate(`${root}/${type}`, type, parameters)).value.reveal().private_key);
  }
  return canaries;
}

const outputCanaries = { open: "canary-in-an-open-output", closed: "canary-in-a-sensitive-output" };

const [neighbourCanary, suppliedCanary] = ["canary-beside-an-owned-key", "canary-in-a-placeholder"];

const sharing = (root, run) => `
resource "credhub_password" "owned" {
  name              = "${root}/shared"
  key               = "token"
  staged            = true
  rotation_triggers = { run = ${run} }
}
resource "credhub_promotion" "owned" { cred_id = credhub_password.owned.id }
resource "credhub_placeholder" "supplied" {
  name      = "${root}/supplied"
  on_exists = "adopt"
}
ephemeral "credhub_password" "owned" { cred_id = credhub_password.owned.id }
ephemeral "credhub_value" "supplied" { cred_id = credhub_placeholder.supplied.id }`;

/** `places` holds everything that the host wrote or printed during a first apply, a plan and that plan's apply. */
async function traces(host, backend, providerBlock) {
  const kinds = Object.keys(parts);
  const readers = kinds.map(
    (kind) => `
data "credhub_${kind}" "it" { name = "${backend.root}/${kind}" }
ephemeral "credhub_${kind}" "it" { cred_id = data.credhub_${kind}.it.id }`,
  );
  const wiring = Object.fromEntries(kinds.map((kind) => [kind, `ephemeral.credhub_${kind}.it.${parts[kind]}`]));
  readers.push(`
data "credhub_template" "it" {
  template = "[((password)), ((json.deep.token))]"
  format   = "yaml"
  paths    = ["${backend.root}"]
}
ephemeral "credhub_template" "it" {
  template = data.credhub_template.it.template
  format   = "yaml"
  cred_ids = data.credhub_template.it.ids
}`);
  wiring.template = "ephemeral.credhub_template.it.rendered";
  const other = await otherState(backend, {
    open: { type: "string", value: outputCanaries.open },
    closed: { type: ["map", "string"], value: { deep: outputCanaries.closed }, sensitive: true },
  });
  for (const mode of ["data", "ephemeral"])
    readers.push(
      `\n${mode} "credhub_state_outputs" "it" {\n address = "${other.path}"\n key_name = "${other.keyName}"\n}`,
    );
  wiring.output = "ephemeral.credhub_state_outputs.it.outputs.closed.deep";
  await backend.set(`${backend.root}/shared`, "json", { theirs: neighbourCanary });
  await backend.set(`${backend.root}/supplied`, "value", suppliedCanary);
  wiring.owned = "ephemeral.credhub_password.owned.password";
  wiring.supplied = "ephemeral.credhub_value.supplied.value";
  const hcl = (run) =>
    `${providerBlock}${readers.join("")}${sharing(backend.root, run)}${consumer("app", wiring, run)}`;
  const ws = await workspace(host, { ...backend.environment, TF_LOG: "trace", TF_LOG_PATH: "trace.log" }, hcl("1"));

  const first = await ws.apply();
  const replaced = ws.read("owned.received");
  ws.configure(hcl("2"));
  const planned = await ws.plan();
  const planJson = await ws.must(["show", "-json", "saved.plan"]);
  const applied = await ws.must(["apply", "saved.plan"]);
  const stateJson = await ws.must(["show", "-json"]);
  const places = {
    state: ws.read("terraform.tfstate"),
    backup: ws.read("terraform.tfstate.backup"),
    plan: unzipped(readFileSync(ws.path("saved.plan"))),
    planJson: planJson.output,
    stateJson: stateJson.output,
    console: first.output + planned.output + applied.output,
    log: ws.read("trace.log"),
  };
  return { ws, places, replaced };
}

const placesHolding = (places, secret) => Object.keys(places).filter((place) => holdsSecret(places[place], secret));

onEveryPair("every type reaches a consumer and is written nowhere else", async (t, host, backend) => {
  const canaries = await plantCanaries(backend);
  const { ws, places, replaced } = await traces(host, backend, "");

  for (const [kind, canary] of Object.entries(canaries)) {
    t.true(holdsSecret(ws.read(`${kind}.received`), canary), kind);
    t.deepEqual(placesHolding(places, canary), [], kind);
  }
  t.deepEqual(JSON.parse(ws.read("template.received")), [canaries.password, canaries.json]);
  const shared = await backend.value(`${backend.root}/shared`);
  t.deepEqual({ ...shared }, { theirs: neighbourCanary, token: ws.read("owned.received") });
  t.is(ws.read("supplied.received"), suppliedCanary);
  t.not(shared.token, replaced);
  for (const secret of [replaced, shared.token, neighbourCanary, suppliedCanary])
    t.deepEqual(placesHolding(places, secret), []);
  t.is(ws.read("output.received"), outputCanaries.closed);
  t.deepEqual(placesHolding(places, outputCanaries.closed), []);
  t.true(placesHolding(places, outputCanaries.open).includes("state"));
  t.deepEqual(placesHolding(places, backend.environment.CREDHUB_SECRET ?? backend.environment.VAULT_TOKEN), []);
  t.regex(places.log, /\[DEBUG\] provider.terraform-provider-credhub\S+ HTTP request/);
  t.regex(ws.attributes("data.credhub_value.it").fingerprint, /^version-sha256:[0-9a-f]{64}$/);
});

onEveryPair("the same search finds every type under plaintext_in_state", async (t, host, backend) => {
  const canaries = await plantCanaries(backend);
  const { places } = await traces(host, backend, 'provider "credhub" { plaintext_in_state = true }');

  for (const [kind, canary] of Object.entries(canaries)) {
    t.deepEqual(placesHolding(places, canary), ["state", "backup", "plan", "planJson", "stateJson"], kind);
  }
});

onEachStore("no value that an action writes or replaces is written anywhere else", async (t, backend) => {
  const { root, value, environment } = backend;
  const canaries = await plantCanaries(backend);
  const rotated = ["password", "user", "certificate", "rsa", "ssh"];
  for (const kind of ["value", "json"]) await backend.set(`${root}/${kind}`, kind, kind === "json" ? { a: "b" } : "b");
  const actions = [
    ...rotated.map((kind) => ["rotate", kind, "force = true"]),
    ...[...rotated, "value", "json"].map((kind) => ["rollback", kind, "staged = true"]),
  ];
  const blocks = actions.map(
    ([verb, kind, option]) =>
      `action "credhub_${verb}" "${kind}" {\n config {\n name = "${root}/${kind}"\n ${option}\n }\n}`,
  );
  const hcl = `${blocks.join("\n")}
resource "terraform_data" "release" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [${actions.map(([verb, kind]) => `action.credhub_${verb}.${kind}`)}]
    }
  }
}`;
  const ws = await workspace("terraform", { ...environment, TF_LOG: "trace", TF_LOG_PATH: "trace.log" }, hcl);

  const planned = await ws.plan();
  const applied = await ws.must(["apply", "saved.plan"]);

  const places = {
    state: ws.read("terraform.tfstate"),
    plan: unzipped(readFileSync(ws.path("saved.plan"))),
    console: planned.output + applied.output,
    log: ws.read("trace.log"),
  };
  t.regex(places.log, /InvokeAction/);
  for (const kind of [...rotated, "value", "json"]) {
    t.true(holdsSecret(JSON.stringify(await value(`${root}/${kind}.credhub-tf-next`)), canaries[kind]), kind);
    t.deepEqual(placesHolding(places, canaries[kind]), [], kind);
  }
  for (const kind of rotated) {
    const made = await value(`${root}/${kind}`);
    const secret = made.private_key ? keyCanary(made.private_key) : (made.password ?? made);
    t.not(secret, canaries[kind]);
    t.deepEqual(placesHolding(places, secret), [], kind);
  }
});

onEachHostAndStore(
  "a private key pasted into a public field never reaches a plain attribute",
  async (t, host, backend) => {
    const { root, set, generate, environment } = backend;
    const tls = (await generate(`${root}/tls`, "certificate", { common_name: "a", is_ca: true })).value.reveal();
    const rsa = (await generate(`${root}/rsa`, "rsa")).value.reveal();
    const ssh = (await generate(`${root}/ssh`, "ssh")).value.reveal();
    const combined = tls.certificate + tls.private_key;
    await set(`${root}/tls`, "certificate", { ca: combined, certificate: combined, private_key: tls.private_key });
    await set(`${root}/rsa`, "rsa", { public_key: rsa.private_key + rsa.public_key, private_key: rsa.private_key });
    await set(`${root}/ssh`, "ssh", {
      public_key: `${ssh.public_key} ${ssh.private_key.replaceAll("\n", " ")}`,
      private_key: ssh.private_key,
    });
    const ws = await workspace(
      host,
      environment,
      `
data "credhub_certificate" "it" { name = "${root}/tls" }
data "credhub_rsa" "it" { name = "${root}/rsa" }
data "credhub_ssh" "it" { name = "${root}/ssh" }`,
      { launch: true },
    );

    const { text } = await ws.apply();

    t.like(ws.attributes("data.credhub_certificate.it"), { certificate: tls.certificate, ca: tls.certificate });
    t.is(ws.attributes("data.credhub_rsa.it").public_key, rsa.public_key);
    t.is(ws.attributes("data.credhub_ssh.it").public_key, ssh.public_key);
    t.regex(text, /Text withheld from a public attribute/);
    for (const { private_key } of [tls, rsa, ssh]) {
      t.false(holdsSecret(ws.read("terraform.tfstate") + text, keyCanary(private_key)));
    }
    t.true(holdsSecret(combined, keyCanary(tls.private_key)));
  },
);

// With a computed setting the provider refuses nothing itself, so only the type stands in the way.
onEachHostAndStore("a sealed attribute wired to a string or a map fails the plan", async (t, host, backend) => {
  await backend.set(`${backend.root}/db`, "json", { token: "secret" });
  const ws = await workspace(
    host,
    backend.environment,
    `
variable "plaintext" { default = false }
provider "credhub" { plaintext_in_state = var.plaintext }
data "credhub_value" "db" {
  name = "${backend.root}/db"
  key  = "token"
}
data "credhub_generic" "db" { name = "${backend.root}/db" }
data "credhub_value" "text" { name = data.credhub_value.db.value }
module "map" {
  source = "./typed"
  given  = data.credhub_generic.db.credential
}`,
    { init: false },
  );
  ws.write("typed/main.tf", 'variable "given" { type = map(string) }');
  await ws.must(["init"]);

  const { errors, text } = await ws.fails("plan");

  t.deepEqual(errors.sort(), ["Error: Incorrect attribute value type", "Error: Invalid value for input variable"]);
  t.regex(text, /string required, but have object/);
});
