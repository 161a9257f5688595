import { onEachHost, onEachHostAndStore } from "../support/matrix.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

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
  "a changed write-only value is written, and another spelling of it is not",
  async (t, host, backend) => {
    const name = `${backend.root}/doc`;
    const ws = await workspace(
      host,
      backend.environment,
      generic(name, "json", 'data_json_wo = { a = 1, b = ["x", null] }'),
    );
    await ws.apply();

    ws.configure(generic(name, "JSON", `data_json_wo = ${JSON.stringify('{ "b": ["x", null], "a": 1.0 }')}`));
    await ws.apply();
    t.is(await backend.versionCount(name), 1);

    t.regex(
      (await applying(ws, generic(name, "JSON", "data_json_wo = { a = 2 }"))).text,
      /-> "the value changed; replaces/,
    );
    t.deepEqual(await backend.value(name), { a: 2 });

    await backend.set(name, "json", { a: "tampered" });
    t.regex((await ws.apply()).text, /the store holds a different value/);
    t.deepEqual(await backend.value(name), { a: 2 });
  },
);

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

onEachHostAndStore(
  "with data_wo_version a random input settles, and a metadata edit keeps the value",
  async (t, host, backend) => {
    const name = `${backend.root}/random`;
    const hcl = (version, owner) =>
      generic(
        name,
        "value",
        `data_value_wo = uuid()\n data_wo_version = ${version}\n metadata = { owner = "${owner}" }`,
      );
    const ws = await workspace(host, backend.environment, hcl(1, "a"));
    await ws.apply();
    const first = await backend.value(name);
    t.false((await ws.plan()).hasChanges);

    await applying(ws, hcl(1, "b"));
    t.is(await backend.value(name), first);
    t.deepEqual((await backend.store.read(name)).metadata, { owner: "b" });

    await applying(ws, hcl(2, "b"));
    t.not(await backend.value(name), first);
    t.false((await ws.plan()).hasChanges);
  },
);

onEachHostAndStore(
  'with on_drift = "adopt" an outside value stands until the input is edited',
  async (t, host, backend) => {
    const name = `${backend.root}/token`;
    const hcl = (text) => generic(name, "value", `data_value_wo = "${text}"\n on_drift = "adopt"`);
    const ws = await workspace(host, backend.environment, hcl("ours"));
    await ws.apply();

    await backend.set(name, "value", "emergency");
    await ws.apply();
    t.is(await backend.value(name), "emergency");

    await applying(ws, hcl("edited"));
    t.is(await backend.value(name), "edited");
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
