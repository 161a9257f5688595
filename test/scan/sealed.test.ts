import test from "ava";
import { isMisplaced } from "../../src/scan/findings.js";
import { onEachHostAndStore } from "../support/matrix.js";
import { cli } from "../support/process.js";
import { workspace } from "../support/workspace.js";

onEachHostAndStore("misplaced sealed objects and the hosts' own encodings are found", async (t, host, backend) => {
  const { root, set, environment } = backend;
  await set(`${root}/db`, "password", "the-real-password");
  // The provider cannot tell from a computed setting that the part is sealed, so it lets these plans through.
  const harmless = `
variable "plaintext" { default = false }
data "credhub_password" "db" {
  name               = "${root}/db"
  plaintext_in_state = var.plaintext
}
resource "terraform_data" "trigger" { triggers_replace = data.credhub_password.db.password }
output "whole" {
  value     = data.credhub_password.db
  sensitive = true
}`;
  const ws = await workspace(host, environment, harmless);
  async function scan(file) {
    const { status, stdout } = await cli(["scan", "--json", "--path", root, ws.path(file)], { env: environment });
    const { sealed, findings } = JSON.parse(stdout);
    return { status, sealed: [...new Set(sealed.map(({ address }) => address))].sort(), findings };
  }
  await ws.plan();
  t.deepEqual(await scan("saved.plan"), { status: 0, sealed: [], findings: [] });

  const inputs = {
    json: "jsonencode({ password = data.credhub_password.db.password })",
    yaml: "base64gzip(yamlencode({ a = { b = { password = data.credhub_password.db.password } } }))",
  };
  const resources = (named) =>
    Object.entries(named)
      .map(([label, input]) => `\nresource "terraform_data" "${label}" { input = ${input} }`)
      .join("");
  ws.configure(harmless + resources(inputs));
  await ws.plan();
  const misplaced = { status: 2, sealed: ["terraform_data.json", "terraform_data.yaml"], findings: [] };
  t.deepEqual(await scan("saved.plan"), misplaced);

  const encoded = {
    gzip: 'base64gzip("p=the-real-password")',
    wide: 'textencodebase64("the-real-password", "UTF-16LE")',
  };
  ws.configure(harmless + resources({ ...inputs, ...encoded }));
  await ws.apply();
  const { sealed, findings } = await scan("terraform.tfstate");
  t.deepEqual(sealed, misplaced.sealed);
  t.deepEqual([...new Set(findings.map(({ form }) => form))].sort(), ["base64+gzip", "base64+utf16"]);
});

test("a sealed object among the outputs of another state is not misplaced", (t) => {
  const isMisplacedIn = (address, ...attribute) => isMisplaced({ section: "", address, attribute });

  t.false(isMisplacedIn("data.terraform_remote_state.db", "outputs", "whole", "password"));
  t.false(isMisplacedIn('module.app["eu"].data.tfe_outputs.db', "values", "whole", "password"));
  t.true(isMisplacedIn("data.terraform_remote_state.db", "config", "password"));
  t.true(isMisplacedIn("helm_release.app", "values", 0));
});
