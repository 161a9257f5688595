import test from "ava";
import { devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

// Each grant here is a row of docs/permissions.md.

const configuration = (root, trigger) => `
data "credhub_value" "read" { name = "${root}/read" }
ephemeral "credhub_value" "read" { cred_id = data.credhub_value.read.id }
data "credhub_versions" "history" { name = "${root}/history" }
data "credhub_secrets" "bulk" { path = "${root}/bulk" }
resource "credhub_generic" "copy" {
  name              = "${root}/managed/copy"
  type              = "value"
  data_value_wo     = ephemeral.credhub_value.read.value
  rotation_triggers = { n = "${trigger}" }
}
resource "credhub_password" "staged" {
  name              = "${root}/generated/staged"
  staged            = true
  rotation_triggers = { n = "${trigger}" }
}
resource "credhub_promotion" "staged" { cred_id = credhub_password.staged.id }
resource "credhub_certificate" "leaf" {
  name              = "${root}/generated/leaf"
  ca                = "${root}/ca"
  common_name       = "leaf"
  metadata          = { n = "${trigger}" }
  rotation_triggers = { n = "${trigger}" }
}`;

async function exercise(t, { root, set, generate, store, liveNames }, environment, more = "") {
  for (const name of ["read", "history", "bulk/deep/a"]) await set(`${root}/${name}`, "value", "x");
  await generate(`${root}/ca`, "certificate", { common_name: "ca", is_ca: true });
  const ws = await workspace("tofu", environment, configuration(root, 1) + more);

  t.notRegex((await ws.apply()).text, /Warning/);
  ws.configure(configuration(root, 2) + more);
  t.regex((await ws.apply()).text, /4 changed/);
  t.deepEqual((await store.read(`${root}/generated/leaf`)).metadata, { n: "2" });
  await ws.must(["destroy", "-auto-approve"]);
  t.is((await liveNames()).length, 4);
}

test("credhub: the documented permissions are enough", async (t) => {
  const dev = await devServer(t);
  const grants = {
    read: ["read"],
    history: ["read"],
    "bulk/*": ["read"],
    ca: ["read"],
    "managed/*": ["read", "write", "delete"],
    "generated/*": ["read", "write", "delete"],
    granted: ["read_acl", "write_acl"],
  };
  const environment = dev.as(
    "least",
    Object.entries(grants).map(([path, operations]) => ({ path: `/test/${path}`, operations })),
  );
  await exercise(
    t,
    dev,
    environment,
    '\nresource "credhub_permission" "it" {\n path = "/test/granted"\n actor = "uaa-client:a"\n operations = ["read"]\n}',
  );
});

test("vault: the documented capabilities are enough", async (t) => {
  const backend = await vaultFixture.open(t);
  const rules = {
    "data/read": ["read"],
    "metadata/history": ["read"],
    "metadata/bulk/*": ["list"],
    "data/bulk/*": ["read"],
    "data/ca": ["read"],
    "data/ca.credhub-tf-ca": ["create", "read", "update"],
    "metadata/ca.credhub-tf-ca": ["delete"],
    "data/managed/*": ["create", "read", "update"],
    "metadata/managed/*": ["update"],
    "delete/managed/*": ["update"],
    "data/generated/*": ["create", "read", "update"],
    "metadata/generated/*": ["update", "delete"],
    "delete/generated/*": ["update"],
  };
  const paths = Object.entries(rules).map(([path, capabilities]) => [
    `secret/${path.replace("/", `/${backend.folder}/`)}`,
    capabilities,
  ]);
  await exercise(t, backend, await backend.vault.as(Object.fromEntries(paths)));
});
