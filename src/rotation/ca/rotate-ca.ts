import { trustBundle } from "../../secrets/inspection.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Authorities } from "../../stores/abilities.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Store } from "../../stores/store.js";
import { readHierarchy } from "./hierarchy.js";
import { perform } from "./perform.js";
import { nextStep, type StepName, type Wishes } from "./steps.js";

interface StepRequest extends Wishes {
  /** The next step is worked out, and not taken. */
  dryRun?: boolean | undefined;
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

interface StepResult {
  name: string;
  step: StepName;
  /** The certificates of that step. */
  certificates: string[];
  warnings: string[];
}

/** Takes a CA and everything below it one step through a rotation. */
export async function takeNextStep(
  store: Store,
  caName: string,
  { dryRun, ...request }: StepRequest,
  startProgress: StartProgress,
): Promise<StepResult> {
  const authorities = requireAuthorities(store);
  const { name } = await store.read(caName);
  const hierarchy = await readHierarchy(authorities, name, startProgress);
  const step = nextStep(hierarchy, request);
  const { expected } = request;
  if (expected && expected !== step.name)
    throw new UserError(`The next step for ${quoted(name)} is ${step.name}, not ${expected}. Nothing was changed.`);

  const warnings = dryRun ? [] : await perform(step, hierarchy, { ...store, authorities }, startProgress);
  return { name, step: step.name, certificates: step.members.map((member) => member.name), warnings };
}
