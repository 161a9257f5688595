import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import test from "ava";
import { cliPath, root } from "../../scripts/paths.js";
import { onEachHost } from "../support/matrix.js";
import { run, succeeded, temporaryFolder } from "../support/process.js";
import { mirrorOf, workspace } from "../support/workspace.js";

const filesIn = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true }).flatMap((path) =>
    path.endsWith(ending) ? [join(folder, path)] : [],
  );
const read = (path) => readFileSync(join(root, path), "utf8");
const pages = ["README.md", "SECURITY.md", ...filesIn("docs", ".md")];
const hclBlocks = (page) => [...read(page).matchAll(/^```(?:terraform|hcl)\n(.*?)^```/gms)].map(([, block]) => block);
const isImport = (block) => block.startsWith("import {");
const isQuery = (block) => /^list "/m.test(block);
const isAction = (block) => /^action "/m.test(block);

const requirements = `terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}`;

onEachHost("every HCL block in the docs is valid and formatted", async (t, host) => {
  const blocks = [...new Set(pages.flatMap(hclBlocks))].filter(
    (block) => !isImport(block) && !isQuery(block) && (host === "terraform" || !isAction(block)),
  );
  // Each block is a module of its own, so that one run checks them all.
  const calls = blocks.map(
    (block, index) =>
      `module "m${index}" {\n source = "./m${index}"\n${[...block.matchAll(/^variable "(\w+)"/gm)].map(([, name]) => `${name} = "x"\n`).join("")}}\n`,
  );
  const ws = await workspace(host, {}, calls.join(""), {
    init: false,
    mirrors: [mirrorOf("cyrilgdn/postgresql")],
  });
  for (const [index, block] of blocks.entries()) {
    ws.write(`m${index}/main.tf`, block);
    if (!block.includes("required_providers")) ws.write(`m${index}/versions.tf`, `${requirements}\n`);
  }
  await ws.must(["init"]);

  await ws.must(["validate"]);
  await ws.must(["fmt", "-check", "-diff", ...blocks.map((_, index) => `m${index}`)]);

  t.true(blocks.length > 20);
  ws.write("m0/wrong.tf", 'data "credhub_value" "wrong" { nmae = "/a" }');
  t.deepEqual((await ws.fails("validate")).errors, ["Error: Unsupported argument"]);
});

// Hosts take import blocks only in the root module, so these cannot be checked with the other blocks.
onEachHost("each resource's import example is valid and formatted beside its resource", async (t, host) => {
  const ws = await workspace(host, {}, "");
  const resourcePages = filesIn("docs/resources", ".md");
  for (const page of resourcePages) {
    const [usage, importBlock] = hclBlocks(page);
    const [, type, label] = /^resource "(\w+)" "(\w+)"/m.exec(usage);
    t.true(importBlock.includes(`to = ${type}.${label}\n`), page);
    t.true(read(page).includes(`\ntofu import ${type}.${label} `), page);
    ws.write(`${type}.tf`, `${usage}\n${importBlock}`);
  }

  await ws.must(["validate"]);
  await ws.must(["fmt", "-check", "-diff", ...resourcePages.map((page) => `credhub_${basename(page, ".md")}.tf`)]);

  t.deepEqual(
    pages.filter((page) => hclBlocks(page).some(isImport)),
    resourcePages,
  );
  ws.write("wrong.tf", 'import { di = "/a" }');
  t.true((await ws.fails("validate")).errors.includes("Error: Unsupported argument"));
});

test("every list block in the docs is valid and formatted", async (t) => {
  const blocks = pages.flatMap(hclBlocks).filter(isQuery);
  const ws = await workspace("terraform", {}, "");
  const files = blocks.map((_, index) => `q${index}.tfquery.hcl`);
  // Several pages give their block the same name.
  for (const [index, block] of blocks.entries())
    ws.write(files[index], block.replace(/^(list "\w+" "\w+)"/gm, `$1${index}"`));

  await ws.must(["validate", "-query"]);
  await ws.must(["fmt", "-check", "-diff", ...files]);

  ws.write(files[0], blocks[0].replace("path =", "htap ="));
  t.true((await ws.fails("validate", "-query")).errors.includes("Error: Unsupported argument"));
});

test("the README's own commands rotate a secret and hand it to its consumer", async (t) => {
  const [install, startServer, steps] = [...read("README.md").matchAll(/^```sh\n(.*?)\n```/gms)].map(
    ([, text]) => text,
  );
  const folder = temporaryFolder();
  writeFileSync(join(folder, "main.tf"), hclBlocks("README.md")[0]);
  // The package tests cover the line that runs npm, so a function stands in for the command that it installs.
  const script = [
    'credhub-tf() { node "$CLI" "$@"; }; export -f credhub-tf',
    install.replace(/^npm .*\n/, ""),
    startServer,
  ].join("\n");
  const env = { CLI: cliPath, HOME: temporaryFolder(), TF_CLI_ARGS: "-no-color" };

  const { text } = await succeeded(run("bash", ["-ec", script], { cwd: folder, env, input: `set -e\n${steps}\n` }));

  const [, rotatedId] = /is at version (\S+)/.exec(text);
  t.regex(text, /Resources: 2 added.*is at version.*credhub_generic\.app will be updated.*0 added, 2 changed/);
  t.true(readFileSync(join(folder, "terraform.tfstate"), "utf8").includes(rotatedId));
  t.notRegex(text, /will be rewritten/);
  t.regex(text, /Found nothing\. Searched 1 file for 4 versions of 2 secrets/);
});

test("every link in the docs leads somewhere, and the README lists every page", (t) => {
  const links = (page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)[^)]*\)/g)].map(([, target]) => join(dirname(page), target));

  t.deepEqual(
    pages.flatMap((page) => links(page).filter((target) => !existsSync(join(root, target)))),
    [],
  );
  const listed = links("README.md");
  t.deepEqual(
    pages.slice(1).filter((page) => !listed.includes(page) && !listed.includes(dirname(page))),
    [],
  );
});

test("every link to a heading finds it", (t) => {
  const anchors = (page) =>
    [...read(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#([^)]+)\)/g)].map(([, file, anchor]) => ({
      page,
      target: file ? join(dirname(page), file) : page,
      anchor,
    })),
  );

  t.true(links.length > 10);
  t.deepEqual(
    links.filter(({ target, anchor }) => !anchors(target).includes(anchor)),
    [],
  );
});

test("troubleshooting quotes the provider's messages exactly", (t) => {
  const source = filesIn("src", ".ts").map(read).join("\n");
  const headings = [
    ...read("docs/troubleshooting.md")
      .split("## From the provider")[1]
      .matchAll(/^### (.+)/gm),
  ].map(([, text]) => text);

  t.true(headings.length > 5);
  t.deepEqual(
    headings.filter((heading) => !source.includes(`"${heading}"`)),
    [],
  );
});
