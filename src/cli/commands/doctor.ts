import type { Command } from "commander";
import { printable } from "../../secrets/text.js";
import { example, printJson } from "../output.js";

function printFinding({ result, step, detail }: { result: string; step: string; detail: string }): void {
  console.log(`${result.padEnd(8)}${step.padEnd(18)}${printable(detail)}`);
}

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("Check the settings in the environment, TLS, the login and the host's version.")
    .option("--name <name>", "also check that this secret can be read; its value is not shown")
    .option("--json", "print the findings as JSON")
    .addHelpText("after", example("credhub-tf doctor --name /prod/db/password"))
    .action(async ({ name, json }: { name?: string; json?: boolean }) => {
      const { diagnose } = await import("../../hosts/doctor.js");
      const findings = await diagnose(name);
      if (json) printJson(findings);
      else findings.forEach(printFinding);
      if (findings.some(({ result }) => result === "failed")) process.exitCode = 1;
    });
}
