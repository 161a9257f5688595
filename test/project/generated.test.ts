import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import test from "ava";
import { generatedFiles } from "../../scripts/generated-files.js";
import { root } from "../../scripts/paths.js";
import { buildProgram } from "../../src/cli/program.js";
import { onEachHost } from "../support/matrix.js";
import { workspace } from "../support/workspace.js";

test("schemas/ and the reference pages are current", async (t) => {
  for (const [path, text] of await generatedFiles())
    t.is(readFileSync(join(root, path), "utf8"), text, `${path}: run make generate`);
});

test("the command reference has every command, with each flag of its help and an example", async (t) => {
  const page = (await generatedFiles()).get("docs/commands.md");
  const below = (parent, name) =>
    parent.commands.flatMap((command) => {
      const fullName = `${name} ${command.name()}`;
      return [{ command, fullName }, ...below(command, fullName)];
    });
  const commands = below(await buildProgram(), "credhub-tf");
  const sections = page.split(/^##+ /m).slice(1);

  t.deepEqual(
    sections.map((section) => section.split("\n")[0]),
    commands.map(({ fullName }) => fullName),
  );
  for (const [index, { command, fullName }] of commands.entries()) {
    const inHelp = command.helpInformation().match(/(?<=^ {2})--[\w-]+/gm);
    t.deepEqual(sections[index].match(/(?<=^\| `)--[\w-]+/gm), inHelp, fullName);
    t.regex(sections[index], /^Example:\n\n```text\n\S/m, fullName);
  }
  t.regex(page, /^\| `--tofu <program>` \|.*; default `tofu` \|$/m);
  t.regex(page, /^\| `--step <step>` \|.*; one of `stage`, /m);
});

test("no generated file holds a path of the machine that made it", async (t) => {
  const paths = [join(root, "src"), join(root, "dist"), `${homedir()}/.`, process.execPath];
  for (const [file, text] of await generatedFiles())
    t.deepEqual(
      paths.filter((path) => text.includes(path)),
      [],
      file,
    );
});

onEachHost("schemas/provider.json is what the host sees", async (t, host) => {
  const { stdout } = await (await workspace(host, {}, "", { launch: true })).must(["providers", "schema", "-json"]);
  // Only Terraform knows the newest groups, and all hosts leave out an empty one.
  const unseen = host === "tofu" ? ["action_schemas", "list_resource_schemas", "resource_identity_schemas"] : [];
  const comparable = (key, value) => (unseen.includes(key) || JSON.stringify(value) === "{}" ? undefined : value);

  t.deepEqual(
    JSON.parse(stdout, comparable),
    JSON.parse(readFileSync(join(root, "schemas/provider.json"), "utf8"), comparable),
  );
});
