import type { Call } from "../../framework/definitions.js";
import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { keyFault } from "../../secrets/owned-keys.js";
import { viewToReplace } from "../../stores/owned-keys/requests.js";
import type { Store } from "../../stores/store.js";
import { warnOfCaveat } from "../owned-keys/messages.js";
import { validateKeys } from "../owned-keys/validate.js";
import { connected, type Session } from "../session.js";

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

/** The store as an action sees it, which shows only the keys that it names. */
export function chosenView(name: string, choice: KeyChoice, call: Call & Session): Promise<Store> {
  return viewToReplace(connected(call).store, name, choice, {
    warn: (caveat) => warnOfCaveat(caveat, call.report),
    advice: "Set key in the action's config to choose one, or whole = true to replace them all.",
  });
}
