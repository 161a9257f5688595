import { onEachHost, onEachHostAndStore } from "../../support/matrix.js";
import { devServer } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const generic = (name, type, body) => `
resource "credhub_generic" "it" {
  name = "${name}"
  type = "${type}"
  ${body}
}`;

async function applying(ws, hcl) {
  ws.configure(hcl);
  return ws.apply();
}

onEachHostAndStore(
  "JSON text from an untyped variable is stored as the real value",
  async (t, host, { root, value, environment }) => {
    const inputs = {
      real: '{ hosts = ["a", "b"], port = 5432 }',
      text: "var.object",
      encoded: "jsonencode(var.object)",
      real_list: '["a", 1]',
      list: "var.list",
    };
    const resources = Object.entries(inputs).map(([label, input]) =>
      generic(`${root}/${label}`, "json", `data_json_wo = ${input}`).replace('"it"', `"${label}"`),
    );
    const variables = { TF_VAR_object: '{"hosts":["a","b"],"port":5432}', TF_VAR_list: '["a",1]' };
    const ws = await workspace(
      host,
      { ...environment, ...variables },
      `variable "object" {}\nvariable "list" {}${resources.join("")}`,
    );

    await ws.apply();

    for (const label of ["real", "text", "encoded"])
      t.deepEqual(await value(`${root}/${label}`), { hosts: ["a", "b"], port: 5432 });
    t.deepEqual(await value(`${root}/list`), await value(`${root}/real_list`));
    t.true(JSON.stringify(await value(`${root}/list`)).includes('["a",1]'));
    t.false((await ws.plan()).hasChanges);
  },
);

onEachHost("a saved input needs plaintext on, is never printed, and keeps its digits", async (t, host) => {
  const { environment, value, versionCount } = await devServer(t);
  const text = `data_json = ${JSON.stringify('{"big":9007199254740993,"token":"canary"}')}`;
  const ws = await workspace(host, environment, generic("/doc", "value", 'data_value = "x"'));
  t.deepEqual((await ws.fails("plan")).errors, ["Error: data_value would be saved in state"]);

  const plaintext = 'provider "credhub" { plaintext_in_state = true }';
  t.false((await applying(ws, plaintext + generic("/doc", "json", text))).output.includes("canary"));
  t.is((await value("/doc")).big.text, "9007199254740993");

  ws.configure(plaintext + generic("/doc", "value", 'data_value = "x"'));
  t.deepEqual((await ws.fails("plan")).errors, ["Error: A secret's type cannot change"]);

  await applying(ws, generic("/doc", "json", 'data_json_wo = { big = 9007199254740993, token = "canary" }'));
  t.is(await versionCount("/doc"), 1);
  t.false(ws.read("terraform.tfstate").includes("canary"));
  t.true(ws.read("terraform.tfstate.backup").includes("canary"));
});

onEachHostAndStore("a write-only input is compared at each plan, unless it is ignored", async (t, host, backend) => {
  const { root, set, value, environment } = backend;
  const ignoring = (what) => `\n lifecycle { ignore_changes = ${what} }`;
  const bodies = {
    compared: 'data_json_wo = { a = "configured" }',
    random: "data_json_wo = { a = uuid() }\n data_wo_version = 1",
    write_only: `data_json_wo = { a = "configured" }${ignoring("[data_json_wo]")}`,
    all: `data_json_wo = { a = "configured" }${ignoring("all")}`,
    saved: `data_json = jsonencode({ a = "configured" })${ignoring("[data_json]")}`,
    all_saved: `data_json = jsonencode({ a = "configured" })${ignoring("all")}`,
  };
  const resources = Object.entries(bodies).map(([label, body]) =>
    generic(`${root}/${label}`, "json", body).replace('"it"', `"${label}"`),
  );
  const ws = await workspace(
    host,
    environment,
    `provider "credhub" { plaintext_in_state = true }${resources.join("")}`,
  );
  await ws.apply();

  for (const label of Object.keys(bodies)) await set(`${root}/${label}`, "json", { a: "set-by-hand" });
  t.regex((await ws.apply()).text, /the store holds a different value.* 1 changed/);

  for (const label of Object.keys(bodies))
    t.deepEqual(await value(`${root}/${label}`), { a: label === "compared" ? "configured" : "set-by-hand" });
  t.false(ws.read("terraform.tfstate").includes("set-by-hand"));
  t.true(ws.read("terraform.tfstate.backup").includes("configured"));
  await ws.must(["destroy", "-auto-approve"]);
});
