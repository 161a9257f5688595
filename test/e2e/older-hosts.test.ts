import { delimiter, join } from "node:path";
import test from "ava";
import { toolsBin } from "../../scripts/paths.js";
import { apply, canaryConfiguration, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { cleanEnvironment, cli, succeeded } from "../support/process.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const labels = { tofu: "OpenTofu 1.9.1", terraform: "Terraform 1.9.8" };
const folders = Object.keys(labels).map((host) => join(toolsBin, `older-${host}`));
const older = { PATH: [...folders, cleanEnvironment.PATH].join(delimiter) };

const reading = `
data "credhub_value" "db" { name = "/db" }
output "revision" { value = data.credhub_value.db.revision }
`;

for (const [host, label] of Object.entries(labels)) {
  test(`${label}: data sources and generated resources work, and keep secrets out of state`, async (t) => {
    const { set, value, environment } = await devServer(t);
    await set("/db", "value", "canary-one");
    const hcl = `${reading}resource "credhub_password" "made" { name = "/made" }`;
    const ws = await workspace(host, { ...environment, ...older }, hcl);

    await ws.apply();
    t.true(label.endsWith(ws.state().terraform_version));
    t.false((await ws.plan()).hasChanges);
    await set("/db", "value", "canary-two");
    t.true((await ws.plan()).hasChanges);

    for (const secret of ["canary", await value("/made")]) t.false(ws.read("terraform.tfstate").includes(secret));
  });

  test(`${label}: plaintext is delivered on request, and newer features are refused`, async (t) => {
    const { set, versionCount, environment } = await devServer(t);
    await set("/db", "value", "canary");
    const ws = await workspace(
      host,
      { ...environment, ...older },
      `provider "credhub" { plaintext_in_state = true }\n${reading}`,
    );
    await ws.apply();
    t.is(ws.attributes("data.credhub_value.db").value.value, "canary");

    ws.configure(`
resource "credhub_generic" "copy" {
  name          = "/copy"
  type          = "value"
  data_value_wo = "text"
}`);
    t.regex((await ws.fails(...apply)).text, /"data_value_wo" is write-only.* needs Terraform 1\.11 or OpenTofu 1\.11/);
    t.is(await versionCount("/copy"), 0);

    ws.configure('ephemeral "credhub_value" "db" { name = "/db" }');
    const refused = await ws.fails("plan");
    t.regex(refused.text, /Unsupported block type.*Blocks of type "ephemeral" are not expected here/);
  });
}

test("doctor warns about both older hosts, and names the version needed", async (t) => {
  const { environment } = await devServer(t);

  const { stdout } = await succeeded(cli(["doctor"], { env: { ...environment, ...older } }));

  for (const label of Object.values(labels)) t.regex(stdout, new RegExp(`^warning +host +${label} .*1\\.11`, "m"));
});

test("exec refuses an OpenTofu without external key providers, before any state is written", async (t) => {
  const ws = await encryptedWorkspace(await keyKinds.credhub(t), canaryConfiguration(), older);

  const { status, text } = await ws.tryExec(apply);

  t.is(status, 1);
  t.regex(text, /OpenTofu 1\.9\.1 has no external key providers\. Upgrade to 1\.10/);
  t.false(ws.has("terraform.tfstate"));
});

for (const [host, label] of Object.entries(labels)) {
  test(`${label}: exec --state encrypts the state`, async (t) => {
    const hcl = `terraform {\n backend "http" {}\n}\n${canaryConfiguration()}`;
    const ws = await encryptedWorkspace(await keyKinds.credhub(t), hcl, older, host);

    for (const args of [["init"], apply]) await ws.exec(args, ["--state", "prod.tfstate"]);

    t.notRegex(ws.read("prod.tfstate"), /canary/);
    t.regex((await ws.ours("state outputs", ["prod.tfstate"])).stdout, /canary-in-state/);
  });
}
