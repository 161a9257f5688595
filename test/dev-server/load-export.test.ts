import test from "ava";
import { generate } from "../../src/secrets/generators/generate.js";
import { ExactNumber } from "../../src/secrets/json.js";
import { devServer } from "../support/stores.js";

const newCa = () => generate({ type: "certificate", parameters: { common_name: "ca", is_ca: true } });
const [ca, rotatedCa] = [await newCa(), await newCa()];
const { certificate, private_key } = await generate(
  { type: "certificate", parameters: { common_name: "leaf" } },
  { certificate: ca.certificate, privateKey: ca.private_key },
);
const leaf = { Name: "/leaf", Type: "certificate", Value: { ca_name: "/ca", certificate, private_key } };
const caEntry = (Value) => ({ Name: "/ca", Type: "certificate", Value });

const block = (pem) => `|\n${pem.trimEnd().replace(/^/gm, " ".repeat(12))}`;
const document = {
  big: new ExactNumber("9007199254740993"),
  day: "2030-01-02",
  list: [1e21, null, true],
  on: "yes",
  texts: ["12e4567", "0xFFFFFFFFFFFFFFFFFF"],
};

// Both files have the layout of `credhub export`. The CA comes first, whereas a file of versions would have it last.
const exports = {
  YAML: `credentials:
    - name: /ca
      type: certificate
      value:
        ca: ${block(ca.ca)}
        certificate: ${block(ca.certificate)}
        private_key: ${block(ca.private_key)}
    - name: /leaf
      type: certificate
      value:
        ca_name: /ca
        certificate: ${block(certificate)}
        private_key: ${block(private_key)}
    - name: /pin
      type: password
      value: "0123"
      metadata:
        Name: ops
    - name: /doc
      type: json
      value:
        big: 9007199254740993
        day: "2030-01-02"
        list:
            - 1e+21
            - null
            - true
        "on": "yes"
        texts:
            - 12e4567
            - 0xFFFFFFFFFFFFFFFFFF
`,
  JSON: JSON.stringify({
    Credentials: [
      caEntry(ca),
      leaf,
      { Name: "/pin", Type: "password", Value: "0123", Metadata: { Name: "ops" } },
      { Name: "/doc", Type: "json", Value: { ...document, big: "BIG" } },
    ],
  }).replace('"BIG"', document.big.text),
};
exports["YAML from a Windows editor"] = `\uFEFF${exports.YAML.replaceAll("\n", "\r\n")}`;

for (const [form, load] of Object.entries(exports)) {
  test(`an export as ${form} loads whole, with its certificates linked`, async (t) => {
    const { store, value } = await devServer(t, { load, onWarning: t.fail });

    t.is(await value("/pin"), "0123");
    t.deepEqual((await store.read("/pin")).metadata, { Name: "ops" });
    t.deepEqual(await value("/doc"), document);
    t.deepEqual(await value("/leaf"), { ca: ca.certificate, certificate, private_key });
    t.is(await store.generator.signerOf("/leaf"), "/ca");
  });
}

for (const [situation, others, signer] of [
  ["is outside the exported path", [], undefined],
  ["has been rotated since", [caEntry(rotatedCa)], "/ca"],
]) {
  test(`a certificate whose CA ${situation} loads with a warning`, async (t) => {
    const warnings = [];
    const load = JSON.stringify({ Credentials: [...others, leaf] });
    const { store, value } = await devServer(t, { load, onWarning: (message) => warnings.push(message) });

    t.deepEqual(await value("/leaf"), { ca: null, certificate, private_key });
    t.is(await store.generator.signerOf("/leaf"), signer);
    t.deepEqual(warnings, ['"/leaf" is loaded without a ca: the file has no version of "/ca" that signed it.']);
  });
}
