import { type Command, Option } from "commander";
import { readTextFile } from "../../hosts/text-file.js";
import type { StepName } from "../../rotation/ca/steps.js";
import type { Successor } from "../../rotation/ca/successor.js";
import { printable, quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { withStore } from "../../stores/with-store.js";
import { repeatedPath } from "../arguments.js";
import { example, printJson } from "../output.js";
import { showProgress } from "../progress.js";

interface Options {
  path?: string[];
  dryRun?: boolean;
  step?: StepName;
  certificate?: string;
  privateKey?: string;
  bundle?: boolean;
  json?: boolean;
}

const wording: Record<StepName, { does: string; deploy: string; next: StepName | null }> = {
  stage: {
    does: "add a new version, which signs nothing yet, to",
    deploy: "Deploy the trust bundle, which now holds the old and the new CA, to everything that trusts this CA.",
    next: "switch",
  },
  switch: {
    does: "sign with the new version, and keep trusting the old one, of",
    deploy: "Nothing needs deploying: both versions are still trusted.",
    next: "reissue",
  },
  reissue: {
    does: "reissue under the new version",
    deploy: "Deploy the new certificates, with their chains, to everything that presents them.",
    next: "retire",
  },
  retire: {
    does: "stop trusting the old version of",
    deploy: "Deploy the trust bundle, which now holds the new CA alone. The rotation is complete.",
    next: null,
  },
};

export function addRotateCa(program: Command): void {
  program
    .command("rotate-ca")
    .description("Take a CA, with its intermediates, one step through a rotation: stage, switch, reissue, retire.")
    .argument("<name>", "the CA's name")
    .option(
      "--path <path>",
      "where to search for its certificates (repeatable; needed on Vault with several KV mounts)",
      repeatedPath,
    )
    .option("--dry-run", "say what the next step would do")
    .addOption(
      new Option("--step <step>", "fail unless this is the next step, so that a repeated job cannot run ahead").choices(
        Object.keys(wording),
      ),
    )
    .option("--certificate <file>", "stage this PEM certificate, followed by its issuers, instead of generating one")
    .option("--private-key <file>", "the PEM key of --certificate")
    .addOption(
      new Option("--bundle", "only print the CA's trust bundle").conflicts(["step", "certificate", "privateKey"]),
    )
    .option("--json", "print JSON")
    .addHelpText("after", example("credhub-tf rotate-ca /prod/ca --dry-run"))
    .action(rotateCa);
}

async function readSuccessor({ certificate, privateKey }: Options): Promise<Successor | undefined> {
  if (certificate === undefined && privateKey === undefined) return undefined;
  if (certificate === undefined || privateKey === undefined)
    throw new UserError("Give --certificate and --private-key together. Both may name the same file.");
  const { parseSuccessor } = await import("../../rotation/ca/successor.js");
  return parseSuccessor(
    { path: certificate, text: await readTextFile(certificate) },
    { path: privateKey, text: await readTextFile(privateKey) },
  );
}

async function rotateCa(given: string, options: Options): Promise<void> {
  const { path: paths, dryRun, step: expected, bundle, json } = options;
  const { readTrustBundle, takeNextStep } = await import("../../rotation/ca/rotate-ca.js");
  if (bundle) {
    const result = await withStore((store) => readTrustBundle(store, given));
    return json ? printJson(result) : console.log(result.bundle.trimEnd());
  }

  const successor = await readSuccessor(options);
  const { name, step, certificates, searched, warnings } = await withStore((store) =>
    takeNextStep(store, given, { paths, dryRun, expected, successor }, showProgress),
  );
  for (const warning of warnings) console.error(warning);
  const { does, deploy, next } = wording[step];
  if (json) return printJson({ name, step, done: !dryRun, certificates, searched, deploy, next_step: next });
  console.log(`${dryRun ? "Next step (nothing was changed)" : "Done"}: ${step}, to ${does}`);
  for (const changed of certificates) console.log(`  ${printable(changed)}`);
  if (searched) console.log(`Certificates were looked for only in ${searched.map(quoted).join(", ")}.`);
  console.log(`${dryRun ? "After it: " : ""}${deploy}`);
  if (next && !dryRun) console.log("Then run this command again. With --bundle it prints the trust bundle.");
}
