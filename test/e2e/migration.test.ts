import { compatFile } from "../support/compat.js";
import { onEachHost } from "../support/matrix.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const inherited = JSON.parse(compatFile("terraform.tfstate")).resources.filter(({ mode }) => mode === "managed");

/** The migration follows the steps of docs/guides/migration.md. */
async function migrate(t, host) {
  const dev = await devServer(t, { load: compatFile("credentials.json") });
  const hcl = compatFile("main.tf")
    .replace("orange-cloudfoundry/credhub", "terraform.local/local/credhub")
    .replace('client_id = "tf-client"', "$&\n  plaintext_in_state = true");
  const { CREDHUB_CLIENT: _, ...environment } = dev.as("tf-client", [
    { path: "/*", operations: ["read", "write", "read_acl"] },
  ]);
  const ws = await workspace(host, { ...environment, CREDHUB_DEBUG: "true" }, hcl, { init: false, requirements: "" });
  const state = compatFile("terraform.tfstate");
  ws.write(
    "terraform.tfstate",
    host === "tofu" ? state : state.replaceAll("registry.opentofu.org", "registry.terraform.io"),
  );
  await ws.must([
    "state",
    "replace-provider",
    "-auto-approve",
    "orange-cloudfoundry/credhub",
    "terraform.local/local/credhub",
  ]);
  await ws.must(["init"]);
  return { ws, hcl, ...dev };
}

const writes = (requests) => requests.filter((request) => !request.startsWith("GET") && request.includes("/api/"));

onEachHost("inherited state plans with no changes, and applying writes nothing", async (t, host) => {
  const { ws, requests } = await migrate(t, host);
  t.is((await ws.attempt(["show", "-json"])).status, 1);

  const { hasChanges, text } = await ws.plan();
  const applied = await ws.must(["apply", "saved.plan"], { TF_LOG: "trace" });

  t.false(hasChanges, text);
  t.notRegex(text, /Warning/);
  t.false(applied.output.includes("made-up-password"));
  t.deepEqual(writes(requests), []);
  t.is(inherited.length, 24);
  for (const { type, name, instances } of inherited.filter(({ name }) => name !== "superseded")) {
    t.like(ws.attributes(`${type}.${name}`), instances[0].attributes, `${type}.${name}`);
  }
  t.is(ws.attributes("credhub_password.superseded").id, "01368824-2311-4782-be04-0f5ef1558803");
  t.is((await ws.attempt(["show", "-json"])).status, 0);
  t.false((await ws.plan()).hasChanges);
});

onEachHost("turning plaintext off clears values and unsalted hashes from state", async (t, host) => {
  const { ws, hcl, store, versionCount } = await migrate(t, host);
  const names = await store.list("/");
  const before = await Promise.all(names.map(versionCount));
  ws.configure(
    hcl
      .replace("plaintext_in_state = true", "")
      .replace(/data_(value|json) /g, "data_$1_wo ")
      .replaceAll("data_credential", "data_json_wo")
      // data_credential sent strings, and the inherited provider rounded this number.
      .replace(/port = 5432\n +tls {2}= true/, 'port = "5432"\n tls = "true"')
      .replace("9007199254740993", "9007199254740992"),
  );

  await ws.apply();

  t.deepEqual(await Promise.all(names.map(versionCount)), before);
  const secrets = /made-up-|PRIVATE KEY|"[0-9a-f]{128}"|NDNEq5mPhZT1XpIoIz3caeyOPoNG8w/;
  t.notRegex(ws.read("terraform.tfstate"), secrets);
  t.regex(ws.read("terraform.tfstate.backup"), secrets);
});
