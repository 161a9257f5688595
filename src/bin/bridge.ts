import { dirname } from "node:path";
import { runBridge } from "../bridge/run.js";
import { startedByHost } from "../plugin/handshake.js";

async function main(): Promise<void> {
  if (!startedByHost()) throw new Error("This is a bridged provider, which Terraform and OpenTofu start themselves.");
  process.exit(await runBridge(dirname(process.argv[1] ?? "")));
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
