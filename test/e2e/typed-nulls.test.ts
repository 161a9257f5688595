import { onEachHostAndStore } from "../support/matrix.js";
import { consumer, workspace } from "../support/workspace.js";

onEachHostAndStore("a null or an unknown with a type acts as a bare one", async (t, host, backend) => {
  const { root, set, value, environment } = backend;
  await set(`${root}/read/a`, "value", "stored");
  const ws = await workspace(
    host,
    environment,
    `
resource "terraform_data" "later" {}

resource "credhub_generic" "known" {
  name          = "${root}/known"
  type          = "value"
  data_value_wo = "x"
  data_json_wo  = tostring(null)
}

resource "credhub_generic" "unknown" {
  name          = "${root}/unknown"
  type          = "value"
  data_value_wo = "y"
  data_json_wo  = terraform_data.later.id == "" ? "{}" : null
}

ephemeral "credhub_secrets" "names" {
  names    = ["${root}/read/a"]
  cred_ids = false ? tomap({ a = "b" }) : null
}

ephemeral "credhub_secrets" "path" {
  path     = "${root}/read"
  cred_ids = terraform_data.later.id == "" ? tolist(["a"]) : null
}
${consumer("app", {
  names: `ephemeral.credhub_secrets.names.values["${root}/read/a"]`,
  path: `ephemeral.credhub_secrets.path.values["${root}/read/a"]`,
})}`,
  );

  await ws.apply();

  t.deepEqual([await value(`${root}/known`), await value(`${root}/unknown`)], ["x", "y"]);
  t.deepEqual([ws.read("names.received"), ws.read("path.received")], ["stored", "stored"]);
  const again = await ws.plan();
  t.false(again.hasChanges, again.stdout);
});
