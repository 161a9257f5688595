import { ManagedSecret } from "../../managed/secret.js";
import { trustBundle } from "../../secrets/inspection.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { AuthoritySearch, FoundAuthorities } from "../../stores/abilities.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Store } from "../../stores/store.js";
import { type Member, readHierarchy } from "./hierarchy.js";
import { perform } from "./perform.js";
import { nextStep, type StepName, type StepOptions } from "./steps.js";

interface StepRequest extends StepOptions {
  /** The next step is worked out, and not taken. */
  dryRun?: boolean | undefined;
  /** A store that has to be searched for certificates is searched only at or below these paths. */
  paths?: string[] | undefined;
}

async function authoritiesOf(store: Store, search: AuthoritySearch): Promise<FoundAuthorities> {
  const authorities = store.authorities ?? (await store.searchAuthorities?.(search));
  if (!authorities) throw new UserError("This store cannot rotate a CA in steps. Create a second CA instead.");
  return authorities;
}

/** Publishing a pending version would replace the CA at a stroke, and on Vault the stage step would bury it. */
async function requireNothingPending(store: Store, authorities: Member[]): Promise<void> {
  for (const { name } of authorities) {
    if (!(await new ManagedSecret({ store }, { name }).look({ staged: true, afresh: true })).pending) continue;
    throw new UserError(
      `${quoted(name)} has a staged version that is not published yet, so nothing was changed. ` +
        'Publish it with an apply or "credhub-tf promote", or give it up with "credhub-tf rollback".',
    );
  }
}

/** The bundle holds the PEM of every version of the CA that should be trusted now. */
export async function readTrustBundle(store: Store, caName: string): Promise<{ name: string; bundle: string }> {
  const current = await store.read(caName);
  const bundle = trustBundle(current, current.transitional);
  if (!bundle) throw new UserError(`${quoted(current.name)} is not a certificate. Check the name.`);
  return { name: current.name, bundle };
}

interface StepResult {
  name: string;
  step: StepName;
  certificates: string[];
  /** Certificates were looked for only at or below these paths, if any are given. */
  searched: string[] | undefined;
  warnings: string[];
}

/** Each call takes a CA and everything below it only one step further through a rotation. */
export async function takeNextStep(
  store: Store,
  caName: string,
  { dryRun, paths, ...request }: StepRequest,
  startProgress: StartProgress,
): Promise<StepResult> {
  const { name } = await store.read(caName);
  if (isReservedName(name))
    throw new UserError(`${quoted(name)} holds a staged or trashed version. Give the name of the CA itself.`);
  const authorities = await authoritiesOf(store, { authority: name, paths, startProgress });
  const hierarchy = await readHierarchy(authorities, name, startProgress);
  const step = nextStep(hierarchy, request);
  const { expected } = request;
  if (expected && expected !== step.name)
    throw new UserError(`The next step for ${quoted(name)} is ${step.name}, not ${expected}. Nothing was changed.`);
  if (step.name === "stage") await requireNothingPending(store, step.members);
  if (step.upload) store.rules.requireStorable?.(name, step.upload);

  const warnings = dryRun ? [] : await perform(step, hierarchy, { ...store, authorities }, startProgress);
  const certificates = step.members.map((member) => member.name);
  return { name, step: step.name, certificates, searched: authorities.searched, warnings };
}
