import { trustBundle } from "../../secrets/inspection.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Authorities } from "../../stores/abilities.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Store } from "../../stores/store.js";
import { readHierarchy } from "./hierarchy.js";
import { nextStep, perform, type StepName } from "./steps.js";

interface StepRequest {
  /** The next step is worked out, and not taken. */
  dryRun?: boolean | undefined;
  /** Any other next step is refused, so that a repeated job cannot run ahead. */
  expected?: StepName | undefined;
}

function requireAuthorities(store: Store): Authorities {
  const { authorities } = store;
  if (!authorities) {
    throw new UserError(
      "rotate-ca does not apply to Vault: it relies on CredHub's transitional versions, which KV lacks. " +
        'Create a second CA under a new name, trust both, then move the certificates\' "ca" to it.',
    );
  }
  return authorities;
}

/** Returns the PEM of every version of a CA that should be trusted now. */
export async function readTrustBundle(store: Store, caName: string): Promise<{ name: string; bundle: string }> {
  requireAuthorities(store);
  const current = await store.read(caName);
  const bundle = trustBundle(current, current.transitional);
  if (!bundle) throw new UserError(`${quoted(current.name)} is not a certificate. Check the name.`);
  return { name: current.name, bundle };
}

/** Takes a CA and everything below it one step through a rotation. The result names the certificates of that step. */
export async function takeNextStep(
  store: Store,
  caName: string,
  { dryRun, expected }: StepRequest,
  startProgress: StartProgress,
): Promise<{ name: string; step: StepName; certificates: string[] }> {
  const authorities = requireAuthorities(store);
  const { name } = await store.read(caName);
  const step = nextStep(await readHierarchy(authorities, name, startProgress));
  if (expected && expected !== step.name)
    throw new UserError(`The next step for ${quoted(name)} is ${step.name}, not ${expected}. Nothing was changed.`);

  const progress = startProgress(`Step ${step.name}`, step.members.length);
  try {
    for (const member of dryRun ? [] : step.members) await perform(step.name, member, authorities).then(progress.step);
  } finally {
    progress.done();
  }
  return { name, step: step.name, certificates: step.members.map((member) => member.name) };
}
