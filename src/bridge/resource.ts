// Works out which values of a bridged resource are kept out of state, and what the provider is shown in their place.
import { lookUp, type Shape, twinName } from "./manifest.js";
import type { wire } from "./messages.js";
import type { Notes } from "./private-state.js";
import type { Redactor } from "./redactor.js";
import { type Form, formOf, standIn } from "./stand-in.js";
import { type Argument, argumentsIn, combine } from "./twins.js";
import { at, equal, isWhollyKnown, type Value } from "./values.js";

/** The provider behind the bridge answers these calls. It never sees a twin. */
export interface Provider {
  validate(request: wire.ValidateRequest.$Properties): Promise<wire.ValidateResponse>;
  upgrade(request: wire.UpgradeRequest.$Properties): Promise<wire.UpgradeResponse>;
  read(request: wire.ReadRequest.$Properties): Promise<wire.ReadResponse>;
  plan(request: wire.PlanRequest.$Properties): Promise<wire.PlanResponse>;
  apply(request: wire.ApplyRequest.$Properties): Promise<wire.ApplyResponse>;
  import(request: wire.TypedRequest.$Properties): Promise<wire.ImportResponse>;
  move(request: wire.MoveRequest.$Properties): Promise<wire.MoveResponse>;
  generate(request: wire.GenerateRequest.$Properties): Promise<wire.GenerateResponse>;
}

export interface Resource {
  typeName: string;
  shape: Shape;
  provider: Provider;
  redactor: Redactor;
}

/** An argument whose twin is in use, or whose value is withheld from the prior state. */
export interface Hidden extends Argument {
  /** The twin's value. It is null if the twin is no longer used, or if `ignore_changes` covers it. */
  value: Value;
  /** The twin is in use exactly when it has a version. */
  version: Value;
  priorVersion: Value;
  plain: Value;
  priorPlain: Value;
  /** The form of the value that is missing from the prior state, or null if none is. */
  form: Form;
  /** The provider has the value already, so it must see no change. */
  isSent: boolean;
}

/** `next` is the configuration in a plan, and the planned state in an apply, where it alone obeys `ignore_changes`. */
export function hiddenArguments(shape: Shape, notes: Notes, prior: Value, next: Value, config: Value): Hidden[] {
  return argumentsIn(shape, prior, next).flatMap((argument) => {
    const [version, priorVersion] = [at(next, argument.versionPath), at(prior, argument.versionPath)];
    const value = version === null ? null : at(config, argument.twinPath);
    // Hosts drop private state when a plugin dies during apply.
    const guessed = priorVersion === null ? null : (formOf(value) ?? (argument.kind === "string" ? "text" : null));
    const form = (prior === null ? undefined : lookUp(notes.forms, argument.address)) ?? guessed;
    if (version === null && priorVersion === null && form === null) return [];
    const [plain, priorPlain] = [at(next, argument.path), at(prior, argument.path)];
    const isSent = version !== null && equal(version, priorVersion);
    return [{ ...argument, value, version, priorVersion, plain, priorPlain, form, isSent }];
  });
}

/**
 * Says whether the argument's block has taken another's place in a list. The version in state is then that other
 * block's, and proves nothing even if it is the same. A block that was only edited stays in a list of the same length.
 */
export function hasShifted({ path }: Argument, prior: Value, config: Value): boolean {
  const isSetting = ([name, value]: [string, Value]) => typeof value === "string" && !name.endsWith(twinName(""));
  const matches = (block: Value, old: Value) =>
    block instanceof Map && [...block].filter(isSetting).every(([name, value]) => value === at(old, [name]));
  return path.some((index, depth) => {
    const [before, after] = [at(prior, path.slice(0, depth)), at(config, path.slice(0, depth))];
    if (typeof index !== "number" || !Array.isArray(before) || !Array.isArray(after)) return false;
    const block = at(after, [index]);
    if (matches(block, at(before, [index]))) return false;
    return before.length !== after.length || before.some((old) => matches(block, old));
  });
}

export const isInUse = ({ version }: Hidden) => version !== null;
export const isAtHand = (value: Value) => value !== null && isWhollyKnown(value);

/** Gives the argument for the provider's prior state. It equals the configured one exactly if it has been sent. */
export function priorValue(argument: Hidden, hasStandIns: boolean): Value {
  const { value, isSent, form, priorPlain } = argument;
  if (isSent && isAtHand(value)) return combine(argument, value, priorPlain);
  if (!hasStandIns) return priorPlain;
  return combine(argument, form === "bool" && typeof value === "boolean" ? !value : standIn(form), priorPlain);
}
