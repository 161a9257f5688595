import test from "ava";
import { apply, canaryConfiguration, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { holdsSecret } from "../support/leaks.js";
import { onEachHost } from "../support/matrix.js";
import { cli } from "../support/process.js";
import { credhubFixture, devServer, vaultFixture } from "../support/stores.js";
import { consumer, workspace } from "../support/workspace.js";

// The secrets are full of characters that the hosts escape. The newer one is also decomposed, so the hosts change it.
const [older, newer] = ["canary-old-<1>", 'canary "cafe\u0301" & ${new}'];
const literal = "canary-in-source";

async function scanIn(ws, args) {
  const result = await cli(["scan", "--json", ...args], { cwd: ws.folder, env: ws.env });
  return { ...result, ...JSON.parse(result.stdout || JSON.stringify(result)) };
}

const places = (findings, file) =>
  findings
    .filter((finding) => finding.file === file)
    .map(({ section, address, attribute, status }) => [section, address, attribute, status].filter(Boolean).join(" "));

onEachHost("state, a plan and the JSON of both give the address and attribute", async (t, host) => {
  const { set, environment } = await devServer(t);
  for (const value of [older, newer]) await set("/test/db", "password", value);
  await set("/test/token", "value", literal);
  const root = `
variable "password" {}
module "app" {
  source   = "./app"
  password = var.password
}
output "url" { value = "pg://app:\${urlencode(var.password)}@db" }
`;
  const child = `variable "password" {}
resource "terraform_data" "db" {
  triggers_replace = { env = [base64encode(jsonencode({ p = var.password }))] }
}
resource "terraform_data" "keyed" {
  for_each = toset([var.password])
}
resource "terraform_data" "written" {
  triggers_replace = "${literal}"
}
`;
  const ws = await workspace(host, environment, root, { init: false, requirements: "" });
  ws.write("app/main.tf", child);
  await ws.must(["init"]);
  await ws.apply("-var", `password=${older}`);
  await ws.plan(["-var", `password=${newer}`]);
  ws.write("state.json", (await ws.must(["show", "-json"])).stdout);
  ws.write("plan.json", (await ws.must(["show", "-json", "saved.plan"])).stdout);

  const { status, output, files, findings } = await scanIn(ws, [
    "terraform.tfstate",
    "state.json",
    "saved.plan",
    "plan.json",
  ]);

  t.is(status, 2);
  t.false(holdsSecret(output, "canary"));
  t.deepEqual(
    files.map(({ kind }) => kind),
    ["state", "state_json", "plan", "plan_json"],
  );
  const db = "module.app.terraform_data.db triggers_replace.env[0]";
  const keyed = 'module.app.terraform_data.keyed["[redacted]"]';
  const written = "module.app.terraform_data.written triggers_replace current";
  const inState = [`${db} previous`, written, "output.url previous"];
  const inPlan = [
    "variables var.password current",
    `resource_changes.before ${db} previous`,
    `resource_changes.after ${db} current`,
    `resource_changes ${keyed} address current`,
    "output_changes.before output.url previous",
    "output_changes.after output.url current",
  ];
  const expected = {
    "terraform.tfstate": [...inState, `${keyed} index_key previous`],
    "state.json": [...inState, `${keyed} index previous`],
    "saved.plan": [
      ...inPlan,
      `tfstate ${db} previous`,
      `tfstate-prev ${db} previous`,
      `tfconfig/m-app/main.tf:9 ${written}`,
    ],
    "plan.json": [...inPlan, `planned_values ${db} current`, `prior_state ${db} previous`, `configuration ${written}`],
  };
  for (const [file, wanted] of Object.entries(expected)) {
    const found = places(findings, file);
    t.deepEqual(
      wanted.filter((place) => !found.includes(place)),
      [],
      found.join("\n"),
    );
  }
});

for (const [host, fixture] of [
  ["tofu", vaultFixture],
  ["terraform", credhubFixture],
]) {
  test(`${host}: ${fixture.name}: this provider's files are clean until plaintext is turned on`, async (t) => {
    const { root, set, generate, environment } = await fixture.open(t);
    await set(`${root}/db`, "user", { username: "application", password: older });
    await generate(`${root}/tls`, "certificate", { common_name: "example", is_ca: true });
    const configuration = (plaintext) => `
provider "credhub" { plaintext_in_state = ${plaintext} }
data "credhub_user" "db" { name = "${root}/db" }
data "credhub_certificate" "tls" { name = "${root}/tls" }
ephemeral "credhub_user" "db" { cred_id = data.credhub_user.db.id }
resource "credhub_generic" "copy" {
  name          = "${root}-copy"
  type          = "value"
  data_value_wo = ephemeral.credhub_user.db.password
}
output "whole" {
  value     = [data.credhub_user.db, credhub_generic.copy]
  sensitive = true
}
${consumer("app", { password: "ephemeral.credhub_user.db.password" })}`;
    const ws = await workspace(host, environment, configuration(false));
    await ws.plan();
    await ws.apply("saved.plan");

    ws.write("plan.json", (await ws.must(["show", "-json", "saved.plan"])).stdout);
    const offline = await scanIn(ws, ["--offline", "terraform.tfstate", "saved.plan", "plan.json"]);
    t.deepEqual([offline.status, offline.findings], [0, []]);
    const clean = await scanIn(ws, ["--path", root, "terraform.tfstate", "saved.plan"]);
    ws.configure(configuration(true));
    await ws.apply();
    const leaky = await scanIn(ws, ["--path", root, "terraform.tfstate"]);

    t.is(ws.read("password.received"), older);
    t.like(clean, { status: 0, checked: { secrets: 2 } });
    t.deepEqual(places(leaky.findings, "terraform.tfstate").sort(), [
      "data.credhub_certificate.tls private_key current",
      "data.credhub_user.db password current",
      "output.whole [0].password current",
    ]);
  });
}

test("encrypted state and plans are searched with the key, and are an error without it", async (t) => {
  const backend = await keyKinds.credhub(t);
  await backend.set("/test/db", "value", literal);
  const ws = await encryptedWorkspace(backend, canaryConfiguration(literal));
  await ws.exec(["plan", "-out=saved.plan"]);
  await ws.exec([...apply, "saved.plan"]);

  const { files, findings } = await scanIn(ws, [...backend.flags, "terraform.tfstate", "saved.plan"]);
  const keyless = await scanIn(ws, ["terraform.tfstate"]);

  t.deepEqual(files, [
    { file: "terraform.tfstate", kind: "state", encrypted: true },
    { file: "saved.plan", kind: "plan", encrypted: true },
  ]);
  t.true(places(findings, "terraform.tfstate").includes("terraform_data.it input current"));
  t.true(places(findings, "saved.plan").includes("resource_changes.after terraform_data.it input current"));
  t.is(keyless.status, 1);
  t.regex(keyless.stderr, /It is encrypted\. Give its key/);

  const offline = await cli(["scan", "--offline", "terraform.tfstate", "saved.plan"], { cwd: ws.folder });
  t.is(offline.status, 0);
  t.regex(
    offline.stdout,
    /terraform\.tfstate is encrypted\.\nsaved\.plan is encrypted\..*0 files offline; 2 encrypted/s,
  );
});
