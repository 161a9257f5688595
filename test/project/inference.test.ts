import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { run, temporaryFolder } from "../support/process.js";

const sample = `import { attribute } from "${root}/src/framework/schema.js";
import { defineReader } from "${root}/src/provider/define.js";
const schema = {
  name: attribute.string("").required(),
  mode: attribute.string("", { oneOf: ["a", "b"] }),
  size: attribute.integer("").computed(),
};
const described = { name: "", description: "", schema };
defineReader({ ...described, read: async ({ name, mode }) => ({ size: mode === "a" ? name.length : null }) });
defineReader({ ...described, read: async ({ mode }) => ({ size: mode.length }) }); // wrong: may be null
defineReader({ ...described, read: async ({ mode }) => ({ size: mode === "c" ? 1 : 0 }) }); // wrong: not a choice
defineReader({ ...described, read: async ({ size }) => ({ size }) }); // wrong: not an argument
defineReader({ ...described, read: async () => ({ size: "1" }) }); // wrong: not a number
defineReader({ ...described, read: async () => ({}) }); // wrong: result missing
`;

test("a handler's types follow from its schema", async (t) => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "sample.mts"), sample);
  const compilerOptions = { typeRoots: [join(root, "node_modules/@types")] };
  writeFileSync(
    join(cwd, "tsconfig.json"),
    JSON.stringify({ extends: join(root, "tsconfig.json"), compilerOptions, include: ["sample.mts"] }),
  );

  const { stdout } = await run(join(root, "node_modules/.bin/tsc"), ["--pretty", "false"], { cwd });

  const rejected = [...stdout.matchAll(/^sample\.mts\((\d+),/gm)].map(([, line]) => Number(line));
  t.deepEqual(
    rejected,
    sample.split("\n").flatMap((line, index) => (line.includes("// wrong") ? [index + 1] : [])),
  );
});
