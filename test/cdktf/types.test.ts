import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { run } from "../support/process.js";
import { cdkProject } from "./project.js";

const sample = `import { App, TerraformStack, Token } from "cdktf";
import { CredhubProvider, DataCredhubTemplate, DataCredhubValue, EphemeralCredhubTemplate, EphemeralCredhubUser, EphemeralCredhubValue, Generic } from "terraform-provider-credhub/cdktf";
const stack = new TerraformStack(new App(), "main");
new CredhubProvider(stack, "a", { vault: { authMethod: "approle" } });
const version = new DataCredhubValue(stack, "b", { name: "/db" });
const secret = new EphemeralCredhubValue(stack, "c", { credId: version.id });
const copy = { name: "/copy", type: "value" };
new Generic(stack, "d", { ...copy, dataValueWo: secret.value, dataWoVersion: version.revision });
const found = new DataCredhubTemplate(stack, "k", { template: "((db))", paths: ["/app"] });
new Generic(stack, "l", { ...copy, dataValueWo: new EphemeralCredhubTemplate(stack, "m", { template: "((db))", credIds: Token.asStringMap(found.ids) }).rendered });
new Generic(stack, "e", { ...copy, dataValueWo: version.value }); // wrong: sealed
new Generic(stack, "f", { type: "value" }); // wrong: no name
new EphemeralCredhubValue(stack, "g", { credId: version.revision }); // wrong: not a string
new EphemeralCredhubValue(stack, "h", { plaintextInState: true }); // wrong: only on data sources
new EphemeralCredhubValue(stack, "i", { value: "x" }); // wrong: not an argument
new EphemeralCredhubUser(stack, "j", { name: "/u" }).privateKey; // wrong: not a part of a user
EphemeralCredhubValue.generateConfigForImport; // wrong: nothing to import
`;

async function typeErrors(files) {
  const compilerOptions = { strict: true, module: "node16", types: [], skipLibCheck: true, noEmit: true };
  const cwd = cdkProject({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) });
  const { stdout } = await run(join(root, "node_modules/.bin/tsc"), ["--pretty", "false"], { cwd });
  return stdout.split("\n").filter((line) => /^\S/.test(line));
}

test("wrong usage fails type-checking, in CommonJS and in ES modules", async (t) => {
  const errors = await typeErrors({ "a.cts": sample, "b.mts": sample });

  const wrong = sample.split("\n").flatMap((line, index) => (line.includes("// wrong") ? [index + 1] : []));
  t.deepEqual(
    errors.map((error) => error.split(",")[0]),
    ["a.cts", "b.mts"].flatMap((file) => wrong.map((line) => `${file}(${line}`)),
  );
});

test("the guide's example type-checks", async (t) => {
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(root, "docs/guides/cdktf.md"), "utf8"));

  t.deepEqual(await typeErrors({ "main.mts": example }), []);
});
