import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { onEachHost } from "../support/matrix.js";
import { mirrorOf, workspace } from "../support/workspace.js";

const filesIn = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true }).flatMap((path) =>
    path.endsWith(ending) ? [join(folder, path)] : [],
  );
const read = (path) => readFileSync(join(root, path), "utf8");
const pages = ["README.md", "SECURITY.md", ...filesIn("docs", ".md")];

const requirements = `terraform {
  required_providers {
    credhub    = { source = "terraform.local/local/credhub" }
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}`;

onEachHost("every HCL block in the docs is valid and formatted", async (t, host) => {
  const blocks = [
    ...new Set(
      pages.flatMap((page) =>
        [...read(page).matchAll(/^```(?:terraform|hcl)\n(.*?)^```/gms)].map(([, block]) => block),
      ),
    ),
  ];
  // Each block is a module of its own, so that one run checks them all.
  const calls = blocks.map(
    (block, index) =>
      `module "m${index}" {\n source = "./m${index}"\n${[...block.matchAll(/^variable "(\w+)"/gm)].map(([, name]) => `${name} = "x"\n`).join("")}}\n`,
  );
  const ws = await workspace(host, {}, calls.join(""), {
    init: false,
    mirrors: [mirrorOf("postgresql-provider", "cyrilgdn/postgresql")],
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
