import { relayKeyRequest } from "../encryption/key-service/client.js";

async function main(argv: string[]): Promise<void> {
  // Under exec, the key provider only passes a request on, which needs none of the rest of the program.
  if (argv[2] === "key-provider" && (await relayKeyRequest(argv.slice(2)))) return;
  const { runProgram } = await import("../cli/program.js");
  await runProgram(argv);
}

void main(process.argv);
