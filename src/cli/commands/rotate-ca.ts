import { type Command, Option } from "commander";
import type { StepName } from "../../rotation/ca/steps.js";
import { printable, quoted } from "../../secrets/text.js";
import type { Store } from "../../stores/store.js";
import { withStore } from "../../stores/with-store.js";
import { CommandError } from "../errors.js";
import { example, printJson } from "../output.js";
import { progress } from "../progress.js";

interface Options {
  dryRun?: boolean;
  step?: StepName;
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
    .description(
      "Take a CredHub CA, with its intermediates, one step through a rotation: stage, switch, reissue, retire.",
    )
    .argument("<name>", "the CA's name")
    .option("--dry-run", "say what the next step would do")
    .addOption(
      new Option("--step <step>", "fail unless this is the next step, so that a repeated job cannot run ahead").choices(
        Object.keys(wording),
      ),
    )
    .option("--bundle", "only print the CA's trust bundle")
    .option("--json", "print JSON")
    .addHelpText("after", example("credhub-tf rotate-ca /prod/ca --dry-run"))
    .action((name: string, options: Options) => withStore((store) => rotateCa(store, name, options)));
}

async function rotateCa(store: Store, given: string, { dryRun, step: expected, bundle, json }: Options): Promise<void> {
  const { authorities } = store;
  if (!authorities) {
    throw new CommandError(
      "rotate-ca does not apply to Vault: it relies on CredHub's transitional versions, which KV lacks. Create a second CA under a new name, trust both, then move the certificates' \"ca\" to it.",
    );
  }
  const [{ trustBundle }, { readHierarchy }, { nextStep, perform }] = await Promise.all([
    import("../../secrets/inspection.js"),
    import("../../rotation/ca/hierarchy.js"),
    import("../../rotation/ca/steps.js"),
  ]);
  const current = await store.read(given);
  const { name } = current;
  if (bundle) {
    const pem = trustBundle(current, current.transitional);
    if (!pem) throw new CommandError(`${quoted(name)} is not a certificate. Check the name.`);
    return json ? printJson({ name, bundle: pem }) : console.log(pem.trimEnd());
  }

  const step = nextStep(await readHierarchy(authorities, name));
  if (expected && expected !== step.name)
    throw new CommandError(`The next step for ${quoted(name)} is ${step.name}, not ${expected}. Nothing was changed.`);
  const meter = progress(`Step ${step.name}`, step.members.length);
  try {
    for (const member of dryRun ? [] : step.members) await perform(step.name, member, authorities).then(meter.step);
  } finally {
    meter.done();
  }

  const { does, deploy, next } = wording[step.name];
  const names = step.members.map((member) => member.name);
  if (json) return printJson({ name, step: step.name, done: !dryRun, certificates: names, deploy, next_step: next });
  console.log(`${dryRun ? "Next step (nothing was changed)" : "Done"}: ${step.name}, to ${does}`);
  for (const changed of names) console.log(`  ${printable(changed)}`);
  console.log(`${dryRun ? "After it: " : ""}${deploy}`);
  if (next && !dryRun) console.log("Then run this command again. With --bundle it prints the trust bundle.");
}
