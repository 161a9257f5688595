import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root as repository } from "../../../scripts/paths.js";
import { newStateKey } from "../../../src/secrets/state-key.js";
import { holdsSecret, keyCanary } from "../../support/leaks.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { devServer, vaultFixture } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";
import { currentIds, plantEstate } from "./estate.js";

const { provider_schemas } = JSON.parse(readFileSync(join(repository, "schemas/provider.json"), "utf8"));
const resourceTypes = Object.values(provider_schemas).flatMap(({ resource_schemas }) => Object.keys(resource_schemas));

const list = (type, path, more = "") =>
  `list "${type}" "all" {\n provider = credhub\n ${more}\n config {\n path = "${path}"\n }\n}\n`;

const instances = (ws) =>
  ws.state().resources.flatMap(({ type, instances }) => instances.map((instance) => ({ type, ...instance })));

onEachHostAndStore("generated configuration is valid and plans no change for every type", async (t, host, backend) => {
  const estate = await plantEstate(backend);
  const [map, filled] = [`${backend.root}/map`, `${backend.root}/filled`];
  await backend.set(map, "json", { token: "canary-of-a-key", vendor: "canary-of-another-key" });
  await backend.set(filled, "value", "canary-of-a-person");
  const names = [...Object.keys(estate), map, filled];
  const before = await currentIds(backend, names);
  const permission = await backend.store.permissions?.create({
    path: `${backend.root}/*`,
    actor: "uaa-client:app",
    operations: ["read"],
  });
  const targets = [
    ...Object.entries(estate),
    [`${map}#token`, "credhub_password"],
    [`${map}#vendor`, "credhub_generic"],
    [filled, "credhub_placeholder"],
    [`${backend.root}/user`, "credhub_promotion"],
    ...(permission ? [[permission.id, "credhub_permission"]] : []),
  ];
  const imports = targets.map(([id, type], index) => `import {\n to = ${type}.r${index}\n id = "${id}"\n}\n`);
  const ws = await workspace(host, backend.environment, imports.join(""));

  const { text } = await ws.plan(["-generate-config-out=found.tf"]);
  await ws.must(["apply", "saved.plan"]);

  t.regex(text, new RegExp(`Plan: ${imports.length} to import, 0 to add, 0 to change, 0 to destroy`));
  t.regex(text, /An argument was not recorded/);
  t.false((await ws.plan()).hasChanges);
  t.deepEqual(await currentIds(backend, names), before);
  t.deepEqual(
    resourceTypes.filter((type) => !targets.some(([, imported]) => imported === type)),
    permission ? [] : ["credhub_permission"],
  );
  t.notRegex(text + ws.read("found.tf") + ws.read("terraform.tfstate"), /canary|PRIVATE KEY/);
});

test("a query over 200 mixed secrets gives a configuration that applies with no write", async (t) => {
  const backend = await devServer(t);
  const { root, set, store, value, requests } = backend;
  const estate = await plantEstate(backend);
  const fillers = [
    ["password", "credhub_password", "canary-password"],
    ["value", "credhub_generic", "canary-value"],
    ["user", "credhub_user", { username: "app", password: "canary-user" }],
    ["json", "credhub_generic", { token: "canary-json" }],
    ["rsa", "credhub_rsa", await value(`${root}/rsa`)],
  ];
  for (let index = 0; Object.keys(estate).length < 200; index++) {
    const [type, resourceType, content] = fillers[index % fillers.length];
    await set(`${root}/more/${index}`, type, content);
    estate[`${root}/more/${index}`] = resourceType;
  }
  await store.write(`${root}/state-key`, newStateKey(), { replaces: null, metadata: null, stateKey: true });
  for (const name of [`${root}/value.credhub-tf-trash`, `${root}/other.credhub-tf-next`, `${root}-beside/value`])
    await set(name, "value", "left out");
  const ws = await workspace("terraform", backend.environment, 'provider "credhub" {}');
  ws.write("all.tfquery.hcl", [...new Set(Object.values(estate))].map((type) => list(type, root)).join(""));
  requests.length = 0;

  const found = await ws.must(["query", "-json", "-generate-config-out=found.tf"]);
  const reads = requests.filter((request) => /name=[^&]*more/.test(request)).length;
  const { text } = await ws.apply();

  t.regex(text, /Resources: 200 imported, 0 added, 0 changed, 0 destroyed/);
  t.deepEqual(Object.fromEntries(instances(ws).map(({ type, attributes }) => [attributes.name, type])), estate);
  t.deepEqual(
    requests.filter((request) => !/^GET |\/oauth\/token/.test(request)),
    [],
  );
  t.is(reads, Object.keys(estate).filter((name) => name.includes("/more/")).length);
  const shown = found.output + text + ws.read("found.tf") + ws.read("terraform.tfstate");
  t.true(found.stdout.includes('"rotation_reason":"imported"'));
  t.notRegex(shown, /canary/);
  t.false(holdsSecret(shown, keyCanary((await value(`${root}/rsa`)).private_key)));
});

test("a query says what it leaves out", async (t) => {
  const { root, set, store, environment } = await vaultFixture.open(t);
  for (const name of ["a", "b", "c", "trashed", "e\u0301"]) await set(`${root}/${name}`, "password", "x");
  await store.trash.discard(`${root}/trashed`, (await store.read(`${root}/trashed`)).id);
  const ws = await workspace("terraform", environment, 'provider "credhub" {}');
  ws.write("all.tfquery.hcl", list("credhub_password", root, "limit = 2") + list("credhub_ssh", `${root}/nowhere`));

  const { text } = await ws.must(["query"]);

  t.deepEqual(text.match(/(?<=name=\S+\/)\w+(?= )/g), ["a", "b"]);
  t.regex(text, /There are 3 below .* limit is 2/);
  t.regex(text, /Some secrets are left out.*composed form/);
  ws.write("all.tfquery.hcl", list("credhub_password", " "));
  t.regex((await ws.fails("query")).text, /The path is empty/);
});

test("an identity imports its secret, comes to a state that lacks it, and outlasts a respelling", async (t) => {
  const { environment, generate, store, versionCount } = await devServer(t);
  await generate("/App/DB", "password");
  const { id } = await store.permissions.create({ path: "/App/*", actor: "uaa-client:app", operations: ["read"] });
  const hcl = (name) => `
resource "credhub_password" "db" { name = "${name}" }
resource "credhub_permission" "app" {
  path       = "/App/*"
  actor      = "uaa-client:app"
  operations = ["read"]
}
import {
  to       = credhub_password.db
  identity = { name = "app/db" }
}
import {
  to       = credhub_permission.app
  identity = { id = "${id}" }
}`;
  const ws = await workspace("terraform", environment, hcl("/App/DB"));
  const identities = () => instances(ws).map(({ identity }) => identity);
  const expected = [{ name: "/app/db", keys: null }, { id }];

  await ws.apply();
  t.deepEqual(identities(), expected);

  ws.write(
    "terraform.tfstate",
    JSON.stringify(ws.state(), (key, held) => (key === "identity" ? undefined : held)),
  );
  t.false((await ws.plan()).hasChanges);
  ws.configure(hcl("APP/db"));
  t.regex((await ws.apply("-refresh=false")).text, /0 added, 1 changed, 0 destroyed/);
  await ws.apply();
  t.deepEqual([identities(), await versionCount("/App/DB")], [expected, 1]);

  ws.configure(hcl("/renamed"));
  await ws.apply();
  t.deepEqual(identities()[0], { name: "/renamed", keys: null });
});
