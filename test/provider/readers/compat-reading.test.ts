import { compatFile } from "../../support/compat.js";
import { onEachHost } from "../../support/matrix.js";
import { devServer } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const recorded = JSON.parse(compatFile("terraform.tfstate")).resources.filter(({ mode }) => mode === "data");

onEachHost("with plaintext on, data sources give what orange-cloudfoundry/credhub gave", async (t, host) => {
  const { environment, set } = await devServer(t, { load: compatFile("credentials.json") });
  await set("/half", "rsa", {
    public_key: recorded.find(({ type }) => type === "credhub_rsa").instances[0].attributes.public_key,
  });
  const blocks = recorded.map(({ type, name, instances: [{ attributes }] }) => {
    const choice = attributes.cred_id ? `cred_id = "${attributes.cred_id}"` : `name = "${attributes.name}"`;
    return `data "${type}" "${name}" { ${choice} }`;
  });
  const extra = [
    'provider "credhub" { plaintext_in_state = true }',
    'data "credhub_generic" "half" { name = "/half" }',
  ];
  const ws = await workspace(host, environment, [...blocks, ...extra].join("\n"));

  await ws.apply();

  t.is(recorded.length, 18);
  for (const {
    type,
    name,
    instances: [{ attributes }],
  } of recorded) {
    const ours = ws.attributes(`data.${type}.${name}`);
    const comparable = Object.fromEntries(Object.keys(attributes).map((key) => [key, ours[key]?.value ?? ours[key]]));
    if (name === "external") {
      // The only difference is that the other provider rounded these two integers.
      t.regex(comparable.json, /"big": 12345678901234567890,.*"odd": 9007199254740993\n/s);
      comparable.json = comparable.json.replace("12345678901234567890", "12345678901234567000").replace("0993", "0992");
    }
    t.deepEqual(comparable, attributes, `${type}.${name}`);
  }
  t.is(ws.attributes("data.credhub_generic.half").credential.value.private_key, null);
});
