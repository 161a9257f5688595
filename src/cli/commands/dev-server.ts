import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { competingVariables, withoutCompetingVariables } from "../../dev-server/variables.js";
import { runChild } from "../../hosts/child.js";
import { readTextFile } from "../../hosts/text-file.js";
import { printable, shellWord } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { example, printJson } from "../output.js";

interface Options {
  port?: number;
  load?: string;
  json?: boolean;
}

export function addDevServer(program: Command): void {
  program
    .command("dev-server")
    .description("Run an in-memory stand-in for CredHub on loopback, for development.")
    .argument("[command...]", "run this with the server's variables set, then stop")
    .option("--port <number>", "the port (default: any free one)", parsePort)
    .option("--load <file>", "start with the credentials in this JSON or YAML file, such as that of credhub export")
    .option("--json", "print the variables as JSON instead of export lines")
    .passThroughOptions()
    .addHelpText("after", example("credhub-tf dev-server --load secrets.json -- tofu apply"))
    .action(run);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}

async function run(command: string[], { port, load, json }: Options): Promise<void> {
  const { startDevServer } = await import("../../dev-server/server.js");
  const contents = load === undefined ? undefined : await readTextFile(load);
  const onWarning = (message: string) => console.error(`Warning: ${message}`);
  const server = await startDevServer({ port, load: contents, onWarning }).catch((error: Error) => {
    throw new UserError(printable(error.message));
  });
  console.error(
    `Dev server at ${server.url}. It is for development only: it is not CredHub, and forgets everything when it stops.`,
  );

  try {
    if (command.length > 0) {
      process.exitCode = await runChild(command, { ...withoutCompetingVariables(process.env), ...server.environment });
      return;
    }
    const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    const exports = Object.entries(server.environment).map(([name, value]) => `export ${name}=${shellWord(value)}`);
    if (json) printJson(server.environment);
    else console.log([`unset ${competingVariables.join(" ")}`, ...exports].join("\n"));
    await stopped;
  } finally {
    await server.close();
  }
}
