// This file turns the provider's plan into the host's, which has versions in place of values.
import type { Path } from "../framework/values.js";
import { attributesIn, echoWarnings, findEchoes, withhold } from "./echoes.js";
import { twinName, versionName } from "./manifest.js";
import {
  type Diagnostic,
  diagnostic,
  fromWire,
  hasFailed,
  pathFromWire,
  pathToWire,
  toWire,
  wire,
} from "./messages.js";
import { joinPrivate, type Notes, splitPrivate, withoutSecrets } from "./private-state.js";
import { type Planning, type ProviderPlan, providerPlan, textsKnownWithoutTwins } from "./provider-plan.js";
import { readBack } from "./refresh.js";
import { type Hidden, hasShifted, hiddenArguments, isAtHand, isInUse, type Resource } from "./resource.js";
import { Secrets } from "./secrets.js";
import { standIn } from "./stand-in.js";
import { argumentsIn, plainPart, schemaName, without, withoutTwins, withTwins } from "./twins.js";
import { bothForms, missingValue, missingVersion, pointAtTwins } from "./validate.js";
import { at, equal, isEmpty, pathText, put, textsIn, type Value } from "./values.js";

export async function plan(resource: Resource, request: wire.PlanRequest): Promise<wire.PlanResponse> {
  const { notes, own } = splitPrivate(request.private);
  request.private = own;
  const { planning, isImported, assumed, shifted, refusals } = await prepare(resource, request, notes);
  if (refusals.length > 0) return new wire.PlanResponse({ diagnostics: refusals });
  const { typeName, shape, hidden, prior, config } = planning;

  const planned = await providerPlan(planning);
  const { response, hasStandIns } = planned;
  pointAtTwins(shape, config, response.diagnostics);
  if (!hasFailed(response)) response.diagnostics.push(...assumed.map(notSent), ...ignoredChanges(planning, planned));
  if (hasFailed(response)) return new wire.PlanResponse({ diagnostics: response.diagnostics });

  const unchanged = argumentsIn(shape, planned.planned)
    .filter(({ path }) => equal(at(planned.prior, path), at(planned.planned, path)))
    .map(({ address }) => address);
  const { state, found, echoes, secrets } = await stateForHost(planning, planned, unchanged);
  response.state = toWire(state);
  response.requiresReplace = replacingPaths(hidden, planned, echoes).map(pathToWire);
  response.diagnostics.push(...echoWarnings(typeName, found, planning.echoes));

  const isLocal = prior !== null && response.requiresReplace.length === 0 && equal(planned.prior, planned.planned);
  const findings = { unchanged, shifted: shifted.map(({ address }) => address), isLocal, hasStandIns };
  // The forms outlast even a plan to create: a replacement's delete call is given this private state.
  const nextNotes = { forms: notes.forms, echoes, plan: hidden.length > 0 || isImported ? findings : undefined };
  response.private = joinPrivate(nextNotes, withoutSecrets(response.private, secrets));
  return response;
}

/** Works out which values are hidden, and which of them the provider has already. */
async function prepare(resource: Resource, request: wire.PlanRequest, notes: Notes) {
  const { shape, redactor } = resource;
  const [prior, config] = [fromWire(request.priorState), fromWire(request.config)];
  const inputs = { prior, proposed: fromWire(request.proposedState), config };
  const imported = prior !== null && config !== null ? (notes.imported ?? []) : [];
  const isImported = imported.length > 0;

  // After an import, and on the way back to plaintext, the provider must compare the value with the real one.
  const noted = hiddenArguments(shape, notes, prior, config, config);
  const compared = noted.filter((one) => (isImported ? one.form !== null : !isInUse(one) && one.plain !== null));
  const showsEchoes = isImported || (compared.length > 0 && !noted.some(isInUse));
  const readErrors = await readBack(resource, request, notes, inputs, compared, showsEchoes);
  const hidden = hiddenArguments(shape, isImported ? {} : notes, prior, config, config);
  redactor.learn(...hidden.map(({ value }) => value));
  const refusals = [...readErrors, ...refusalsOf(resource, config, hidden)];

  const shifted = hidden.filter((one) => one.isSent && hasShifted(one, prior, config));
  for (const argument of shifted) argument.isSent = false;
  // An import changes nothing remotely, so a value that the provider cannot read back is taken to be there.
  const assumed = hidden.filter(
    (one) => imported.includes(schemaName(one.path)) && isFirstUse(one, prior) && isEmpty(one.priorPlain),
  );
  for (const argument of assumed) argument.isSent = true;

  const echoes = prior === null || showsEchoes ? [] : (notes.echoes ?? []);
  const planning: Planning = { ...resource, ...inputs, request, hidden, echoes };
  return { planning, isImported, assumed, shifted, refusals };
}

/** The resource or block exists, and has had no version for this argument so far. */
const isFirstUse = (one: Hidden, prior: Value) =>
  isInUse(one) && one.priorVersion === null && one.form === null && at(prior, one.path.slice(0, -1)) !== null;

/** Validation has seen the configuration too, but could not refuse an unknown, and knows nothing of `ignore_changes`. */
function refusalsOf({ shape }: Resource, config: Value, hidden: Hidden[]): Diagnostic[] {
  return [
    ...argumentsIn(shape, config)
      .filter(({ twinPath, versionPath }) => at(config, twinPath) !== null && at(config, versionPath) === null)
      .map(missingVersion),
    ...hidden.filter(({ version, value, isSent }) => isAtHand(version) && value === null && !isSent).map(missingValue),
    ...hidden.flatMap((one) => bothForms(one, one.plain, one.value)),
  ];
}

/** A new version that the provider would not send must not be recorded as sent. */
function ignoredChanges({ typeName, hidden, prior }: Planning, { planned }: ProviderPlan): Diagnostic[] {
  const ignored = hidden
    .filter(({ isSent, value }) => prior !== null && !isSent && isAtHand(value) && !isEmpty(value))
    .filter((one) => isEmpty(without(one, at(planned, one.path), one.plain)));
  return ignored.map((one) => {
    // A provider that keeps no value in state cannot tell a move to the twin from a change.
    if (isFirstUse(one, prior)) return notSent(one);
    const detail =
      `The provider plans no change for a new ${one.address} of an existing ${typeName}, so it would not be sent. ` +
      `Undo the change to ${versionName(one.address)}, or mark the resource with the taint command to create it anew.`;
    return diagnostic("error", `The provider ignores a new ${twinName(one.address)}`, detail, one.versionPath);
  });
}

function notSent({ address, versionPath }: Hidden): Diagnostic {
  const detail =
    `The provider cannot read ${address} back, so the existing resource is taken to have this value already. ` +
    `If it may not, change ${versionName(address)} after this apply.`;
  return diagnostic("warning", `${twinName(address)} is not sent`, detail, versionPath);
}

/** Gives what the prior state may hold or echo, because the argument was plaintext or has been imported. */
function movedValues(one: Hidden, unchanged: string[]): Value[] {
  const { value, priorPlain, priorVersion, address } = one;
  const isMoving = ([key]: [string, Value]) => value instanceof Map && value.has(key);
  const plaintext =
    one.kind === "map" && priorPlain instanceof Map ? new Map([...priorPlain].filter(isMoving)) : priorPlain;
  return priorVersion === null && unchanged.includes(address) ? [plaintext, value] : [plaintext];
}

/**
 * A text that is known without the values is no echo, even if a secret has it too. That also keeps the plan the same
 * when it is made again at apply, with values that were unknown at first.
 */
async function stateForHost(planning: Planning, { planned }: ProviderPlan, unchanged: string[]) {
  const { shape, hidden, config } = planning;
  const state = withTwins(shape, planned, config);
  const inUse = hidden.filter(isInUse);
  for (const one of inUse) put(state, one.path, plainPart(one, at(planned, one.path), one.plain));

  const moved = inUse.flatMap((one) => movedValues(one, unchanged));
  planning.redactor.learn(...moved);
  const values = [...moved, ...hidden.flatMap(({ value, form }) => [value, standIn(form)])];
  const configured = textsIn(withoutTwins(shape, config));
  const movedSecrets = new Secrets(moved, configured);
  const inPrior = textsIn(withoutTwins(shape, planning.prior)).filter((text) => !movedSecrets.isEchoedBy(text));
  let secrets = new Secrets(values, [...configured, ...inPrior]);
  let found = findEchoes(shape, state, secrets);
  if (found.some((name) => !planning.echoes.includes(name))) {
    secrets = new Secrets(values, [...configured, ...inPrior, ...(await textsKnownWithoutTwins(planning))]);
    found = findEchoes(shape, state, secrets);
  }

  // The remote side may keep a value that is no longer configured, and a refresh would read it back.
  const dropped = hidden.filter((one) => !isInUse(one) && one.kind !== "map" && one.plain === null);
  const isSetEverywhere = (name: string) => {
    const values = attributesIn(shape, config).flatMap((attribute) =>
      attribute.name === name ? [attribute.value] : [],
    );
    return values.length > 0 && !values.includes(null);
  };
  const kept = [...planning.echoes, ...dropped.map(({ path }) => schemaName(path))].filter(
    (name) => !isSetEverywhere(name),
  );
  const echoes = [...new Set([...kept, ...found])];
  withhold(shape, state, echoes, config);
  return { state, found, echoes, secrets };
}

/**
 * A host replaces a resource only if something differs at one of these paths. It sees no value in a hidden argument or
 * an echo, so the bridge compares those, and names the version instead.
 */
function replacingPaths(hidden: Hidden[], { response, prior, planned }: ProviderPlan, echoes: string[]): Path[] {
  const startsWith = (path: Path, start: Path) => pathText(path.slice(0, start.length)) === pathText(start);
  return response.requiresReplace.map(pathFromWire).flatMap((path) => {
    const owner = hidden.find((one) => startsWith(path, one.path));
    const isEcho = echoes.some((name) => name !== "id" && `${schemaName(path)}.`.startsWith(`${name}.`));
    if (!owner && !isEcho && !hidden.some((one) => startsWith(one.path, path))) return [path];
    if (equal(at(prior, path), at(planned, path))) return [];
    if (owner) return [owner.path, owner.versionPath];
    return isEcho ? [path, ...hidden.filter(isInUse).map(({ versionPath }) => versionPath)] : [path];
  });
}
