import type { Call, ShowProgress } from "../../framework/definitions.js";
import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { type Unknown, unknown } from "../../framework/values.js";
import { requireNoOwners, secretRequested } from "../../managed/requests.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { keyFault } from "../../secrets/owned-keys.js";
import { printable, quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { StartProgress } from "../../stores/progress.js";
import { validateKeys } from "../lifecycle/keys.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session } from "../session.js";

// The arguments and the progress lines that the actions have in common.

export const nameArgument = attribute.string("The secret's full name.").required();

/** A plan checks only the name's form, because the secret may be created by the apply that runs the action. */
export function checkName({ name }: { name: string | Unknown }, { connection }: Call & Session): void {
  if (connection && name !== unknown) requireValidName(name, connection.store);
}

export const keyArguments = {
  key: attribute.string("Only this key of a map, with any others that its resource owns.", { check: keyFault }),
  keys: attribute.stringMap("Only these keys of a map, as in a resource's `keys`."),
  whole: attribute.bool("Replace the whole map, even if resources own some of its keys."),
};

type KeyChoice = Config<typeof keyArguments>;

export function validateKeyChoice({ key, keys, whole }: Pending<KeyChoice>, report: Diagnostics): void {
  // An unknown argument may turn out null, and is checked again at apply.
  if ([key, keys, whole].filter((given) => given && given !== unknown).length > 1)
    report.error("Conflicting arguments", "Set only one of key, keys and whole.");
  if (keys && keys !== unknown) validateKeys(keys, { allowed: undefined }, report);
}

export async function chosenSecret(name: string, choice: KeyChoice, call: Call & Session): Promise<ManagedSecret> {
  const secret = await secretRequested(connected(call).store, name, choice);
  await requireNoOwners(
    secret,
    choice,
    "Set key in the action's config to choose one, or whole = true to replace them all.",
  );
  return secret;
}

const maxLinesPerCount = 10;

/** Terraform keeps every line of progress on the screen, so a count is shown at its start and at each tenth. */
export function countsIn(show: ShowProgress): StartProgress {
  return (label, total) => {
    const stride = Math.ceil(total / maxLinesPerCount);
    let count = 0;
    let isDone = false;
    const showCount = () => show(`${printable(label)} ${count}/${total}`);

    showCount();
    return {
      step() {
        count++;
        if (!isDone && (count % stride === 0 || count === total)) showCount();
      },
      done() {
        // After a failure, work that is still in flight must not write to a stream that has ended.
        isDone = true;
      },
    };
  };
}

export function showVersion({ name, id }: SecretVersion, isStaged: boolean, show: ShowProgress): void {
  show(`${quoted(name)} ${isStaged ? "has the staged version" : "is at version"} ${printable(id)}`);
}

/** An action runs after the plan was made, so even the apply that runs it does not deliver its version. */
export function showNextSteps(
  { isStaged, isAuthority }: Record<"isStaged" | "isAuthority", boolean>,
  show: ShowProgress,
): void {
  show(`The next apply hands it to its consumers${isStaged ? " and publishes it" : ""}.`);
  if (isAuthority) show("Whatever it signed must then be reissued, and whatever trusts it updated.");
}

/** A refusal's last sentence offers --force, which an action lacks. Quoted text is skipped, since it may be a name. */
export function offerForceArgument(error: unknown): never {
  if (!(error instanceof UserError)) throw error;
  throw new UserError(error.message.replace(/add --force(?=[^"]*$)/, "set force = true in the action's config"));
}
