// The `archives` step builds this platform's archives, and `assemble` makes a release of all the archives in the
// folder. By default both run.
// Usage: release.ts [archives|assemble] [--out FOLDER] [--source ADDRESS] [--sign GPG_KEY] [--uncompressed]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { fullAddresses } from "../src/hosts/install/addresses.js";
import { pluginName } from "../src/hosts/install/names.js";
import { defaultSource } from "../src/hosts/install/provider-source.js";
import { root } from "./paths.js";
import { writeArchives } from "./release/archives.js";
import { writeChecksums } from "./release/checksums.js";
import { archivesIn } from "./release/inventory.js";
import { writeMirror } from "./release/mirror.js";

/** The project builds on Nodes that no longer get security fixes, but an executable should not carry one to users. */
function warnOfOtherNode(): void {
  const wanted = readFileSync(join(root, ".github/release-node-version"), "utf8").trim();
  if (process.versions.node === wanted) return;
  console.error(
    `Warning: the executable will contain Node ${process.versions.node}. To distribute it, build with Node ${wanted}.`,
  );
}

async function main(): Promise<void> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: {
      out: { type: "string" },
      source: { type: "string" },
      sign: { type: "string" },
      uncompressed: { type: "boolean" },
    },
  });
  const { out = join(root, "release"), source = defaultSource, sign, uncompressed } = values;
  const step = positionals.join(" ");
  if (!["", "archives", "assemble"].includes(step)) throw new Error(`No such step: ${step}. Use archives or assemble.`);
  const addresses = fullAddresses(source);

  if (step !== "assemble") {
    warnOfOtherNode();
    await writeArchives(out, { compress: !uncompressed });
  }
  if (step !== "archives") {
    const archives = archivesIn(out);
    const plugins = archives.filter(({ product }) => product === pluginName);
    if (plugins.length === 0) throw new Error(`${out} holds no archive of the provider. Run the archives step first.`);
    writeChecksums(out, archives, sign);
    writeMirror(out, plugins, addresses);
  }
  console.log(`Wrote ${out}`);
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
