import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { generatedFiles } from "../../scripts/generated-files.js";
import { root } from "../../scripts/paths.js";
import { onEachHost } from "../support/matrix.js";
import { workspace } from "../support/workspace.js";

test("schemas/ and the reference pages are current", (t) => {
  for (const [path, text] of generatedFiles())
    t.is(readFileSync(join(root, path), "utf8"), text, `${path}: run make generate`);
});

onEachHost("schemas/provider.json is what the host sees", async (t, host) => {
  const { stdout } = await (await workspace(host, {}, "", { launch: true })).must(["providers", "schema", "-json"]);
  // Only some hosts print the message, and all leave out an empty group.
  const comparable = (key, value) =>
    key === "deprecation_message" || JSON.stringify(value) === "{}" ? undefined : value;

  t.deepEqual(
    JSON.parse(stdout, comparable),
    JSON.parse(readFileSync(join(root, "schemas/provider.json"), "utf8"), comparable),
  );
});
