// The provider plans as if the plain argument had been set. Its prior state gets the same value if the version is
// unchanged, and a stand-in if it is new, so the provider itself decides between no change, update and replacement.
import type { Path } from "../framework/values.js";
import { attributesIn, type Echoes, echoWarnings, findEchoes, withhold } from "./echoes.js";
import { lookUp, twinName, versionName } from "./manifest.js";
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
import { restoreImported } from "./refresh.js";
import { type Hidden, hiddenArguments, isAtHand, priorValue, type Resource } from "./resource.js";
import { Secrets } from "./secrets.js";
import { standIn } from "./stand-in.js";
import {
  argumentsIn,
  combine,
  plainPart,
  providerConfig,
  schemaName,
  secretPart,
  withoutTwins,
  withTwins,
} from "./twins.js";
import { bothForms, missingValue, missingVersion, pointAtTwins } from "./validate.js";
import { at, equal, isEmpty, isWhollyKnown, pathText, put, textsIn, unknown, type Value } from "./values.js";

/** A plan starts from these three objects. They have twins while they are the host's, and none for the provider. */
export interface Inputs {
  prior: Value;
  proposed: Value;
  config: Value;
}

/** This is one plan of the provider's, with the prior state that it was given. */
interface Answer {
  response: wire.PlanResponse;
  prior: Value;
  planned: Value;
}

interface Planning extends Resource, Inputs {
  hidden: Hidden[];
  echoes: Echoes;
  ask(inputs: Inputs): Promise<Answer>;
}

const isInUse = ({ version }: Hidden) => version !== null;

export async function plan(resource: Resource, request: wire.PlanRequest): Promise<wire.PlanResponse> {
  const { shape, provider, redactor } = resource;
  const { notes, own } = splitPrivate(request.private);
  const inputs = {
    prior: fromWire(request.priorState),
    proposed: fromWire(request.proposedState),
    config: fromWire(request.config),
  };
  const { prior, config } = inputs;
  const imported = prior === null || config === null ? [] : (notes.imported ?? []);
  request.private = own;
  if (imported.length > 0) {
    const diagnostics = await restoreImported(resource, request, notes, inputs);
    if (diagnostics.length > 0) return new wire.PlanResponse({ diagnostics });
  }

  const hidden = hiddenArguments(shape, imported.length > 0 ? {} : notes, prior, config, config);
  redactor.learn(...hidden.flatMap((one) => [one.value, movedValue(one)]));
  const refusals = refusalsOf(resource, config, hidden);
  if (refusals.length > 0) return new wire.PlanResponse({ diagnostics: refusals });
  // An import changes nothing remotely, so a value that the provider cannot read back is taken to be there.
  const unread = hidden.filter(
    ({ path, priorVersion, priorPlain, version }) =>
      imported.includes(schemaName(path)) &&
      at(prior, path.slice(0, -1)) &&
      version &&
      !priorVersion &&
      isEmpty(priorPlain),
  );
  for (const argument of unread) argument.isSent = true;

  const planning: Planning = {
    ...resource,
    ...inputs,
    hidden,
    echoes: prior === null || imported.length > 0 ? {} : standingEchoes(notes, hidden),
    async ask(given) {
      request.priorState = toWire(given.prior);
      request.proposedState = toWire(given.proposed);
      request.config = toWire(given.config);
      const response = await provider.plan(request);
      return { response, prior: given.prior, planned: fromWire(response.state) };
    },
  };

  // Some providers parse the previous value, or keep it where they see no difference. They get none instead.
  let hasStandIns = true;
  let answer = await settledAnswer(planning, hasStandIns);
  const isRejected = hasFailed(answer.response) || hidden.some((one) => keepsStandIn(one, answer));
  if (isRejected && hidden.some(({ form }) => form !== null)) {
    hasStandIns = false;
    answer = await settledAnswer(planning, hasStandIns);
  }
  const { response } = answer;
  pointAtTwins(shape, config, response.diagnostics);
  if (!hasFailed(response)) response.diagnostics.push(...ignoredChanges(planning, answer));
  if (hasFailed(response)) return new wire.PlanResponse({ diagnostics: response.diagnostics });

  const { state, echoes, secrets } = await stateForHost(planning, answer);
  const isBridged = hidden.length > 0 || imported.length > 0;
  const unchanged = argumentsIn(shape, answer.planned)
    .filter(({ path }) => equal(at(answer.prior, path), at(answer.planned, path)))
    .map(({ address }) => address);
  response.requiresReplace = replacingPaths(planning, answer, echoes).map(pathToWire);
  const isLocal = prior !== null && response.requiresReplace.length === 0 && equal(answer.prior, answer.planned);
  // The forms outlast even a plan to create: a replacement's delete call is given this private state.
  const planNotes = { forms: notes.forms, echoes, plan: isBridged ? { unchanged, isLocal, hasStandIns } : undefined };
  response.state = toWire(state);
  response.private = joinPrivate(planNotes, withoutSecrets(response.private, secrets));
  response.diagnostics.push(...unread.map(notSentWarning), ...echoWarnings(resource.typeName, echoes, planning.echoes));
  return response;
}

/** Gives the plaintext that is still in the prior state, when an argument moves to its twin. */
const movedValue = (one: Hidden) => (isInUse(one) ? secretPart(one, one.priorPlain, one.plain) : null);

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

/** Echoes stay withheld until the resource goes back to plaintext. */
function standingEchoes({ echoes = {} }: Notes, hidden: Hidden[]): Echoes {
  return !hidden.some(isInUse) && hidden.some(({ plain }) => plain !== null) ? {} : echoes;
}

const emptyValues = { string: () => "", list: () => [], map: () => new Map() };

async function settledAnswer(planning: Planning, hasStandIns: boolean): Promise<Answer> {
  const { shape, hidden, echoes, ask } = planning;
  const [prior, proposed] = [withoutTwins(shape, planning.prior), withoutTwins(shape, planning.proposed)];
  const config = providerConfig(shape, planning.config);
  for (const argument of hidden) {
    const { path, value, plain, isSent, form } = argument;
    put(prior, path, priorValue(argument, hasStandIns));
    if (!isInUse(argument)) continue;
    // A value that has been sent must show no change, even while it is unknown.
    const shown = isSent && !isAtHand(value) ? standIn(hasStandIns ? form : null) : value;
    for (const object of [proposed, config]) put(object, path, combine(argument, shown, plain));
  }
  // SDK 2 plans to fill a computed attribute that is null, which may even force a replacement. An empty one it leaves.
  const withheld = attributesIn(shape, prior).flatMap(({ name, path, value }) => {
    const kind = value === null && at(config, path) === null ? lookUp(echoes, name) : undefined;
    if (kind) for (const object of [prior, proposed]) put(object, path, emptyValues[kind]());
    return kind ? [path] : [];
  });
  const first = await ask({ prior, proposed, config });
  if (hasFailed(first.response) || first.planned === null) return first;

  // A provider may store another form of a value, or work out its digest while it plans. Its first plan shows what it
  // would have found in state.
  const isOtherwise = (path: Path) =>
    isWhollyKnown(at(first.planned, path)) && !equal(at(prior, path), at(first.planned, path));
  const stored = hidden.flatMap(({ isSent, kind, path }) =>
    isSent && kind !== "map" && isOtherwise(path) ? [path] : [],
  );
  const derived = hidden.every(({ isSent }) => isSent) ? withheld.filter(isOtherwise) : [];
  if (stored.length + derived.length === 0) return first;
  for (const path of [...stored, ...derived]) put(prior, path, at(first.planned, path));
  for (const path of derived) put(proposed, path, at(first.planned, path));
  return ask({ prior, proposed, config });
}

function keepsStandIn({ isSent, form, path }: Hidden, { planned }: Answer): boolean {
  const texts = textsIn(standIn(form));
  return !isSent && textsIn(at(planned, path)).some((text) => texts.includes(text));
}

/** A new version that the provider would not send must not be recorded as sent. */
function ignoredChanges({ typeName, hidden, prior }: Planning, { planned }: Answer): Diagnostic[] {
  const isIgnored = (one: Hidden) =>
    !one.isSent &&
    isAtHand(one.value) &&
    !isEmpty(one.value) &&
    isEmpty(secretPart(one, at(planned, one.path), one.plain));
  return (prior === null ? [] : hidden.filter(isIgnored)).map(({ address, versionPath }) => {
    const detail =
      `The provider plans no change for a new ${address} of an existing ${typeName}, so the value would not be sent. ` +
      `Undo the change to ${versionName(address)}, or mark the resource with the taint command to create it anew.`;
    return diagnostic("error", `The provider ignores a new ${twinName(address)}`, detail, versionPath);
  });
}

function notSentWarning({ address, versionPath }: Hidden): Diagnostic {
  const detail =
    `The provider cannot read ${address} back, so the imported resource is taken to have this value already. ` +
    `If it may not, change ${versionName(address)} after this apply.`;
  return diagnostic("warning", `${twinName(address)} is not sent on import`, detail, versionPath);
}

async function stateForHost(planning: Planning, { planned }: Answer) {
  const { shape, hidden, config } = planning;
  const state = withTwins(shape, planned, config);
  const inUse = hidden.filter(isInUse);
  for (const one of inUse) put(state, one.path, plainPart(one, at(planned, one.path), one.plain));

  const moved = inUse.map(movedValue);
  const values = [...moved, ...hidden.flatMap(({ value, form }) => [value, standIn(form)])];
  const published = textsIn(withoutTwins(shape, config));
  const movedSecrets = new Secrets(moved, new Set(published));
  const priorTexts = textsIn(withoutTwins(shape, planning.prior));
  published.push(...priorTexts.filter((text) => !movedSecrets.isEchoedBy(text)));
  let secrets = new Secrets(values, new Set(published));
  let found = findEchoes(shape, state, secrets);
  if (Object.keys(found).some((name) => !lookUp(planning.echoes, name))) {
    secrets = new Secrets(values, new Set([...published, ...(await textsKnownWithoutTwins(planning))]));
    found = findEchoes(shape, state, secrets);
  }

  // The remote side may keep a value that is no longer configured, and a refresh would read it back.
  const dropped = hidden.filter((one) => !isInUse(one) && one.kind === "string" && one.plain === null && one.form);
  const echoes: Echoes = { ...planning.echoes, ...found };
  for (const { path } of dropped) echoes[schemaName(path)] = "string";
  // An attribute that the user sets is the user's to show.
  const attributes = attributesIn(shape, config);
  for (const name of Object.keys(echoes)) {
    const all = attributes.filter((attribute) => attribute.name === name);
    if (all.length > 0 && all.every(({ value }) => value !== null) && !lookUp(found, name)) delete echoes[name];
  }
  withhold(shape, state, echoes, config);
  return { state, echoes, secrets };
}

/** What a provider can plan without seeing the values, such as a default, is no echo even if a secret has it too. */
async function textsKnownWithoutTwins({ shape, hidden, config: ofHost, ask }: Planning): Promise<string[]> {
  const config = providerConfig(shape, ofHost);
  for (const { path } of hidden.filter(isInUse)) put(config, path, unknown);
  return textsIn((await ask({ prior: null, proposed: config, config })).planned);
}

/**
 * A host replaces a resource only if something differs at one of these paths. It sees no value in a hidden argument or
 * an echo, so the bridge compares those, and names the version instead.
 */
function replacingPaths({ hidden }: Planning, { response, prior, planned }: Answer, echoes: Echoes): Path[] {
  const startsWith = (path: Path, start: Path) => pathText(path.slice(0, start.length)) === pathText(start);
  return response.requiresReplace.map(pathFromWire).flatMap((path) => {
    const owner = hidden.find((one) => startsWith(path, one.path));
    const isEcho = Object.keys(echoes).some((name) => name !== "id" && `${schemaName(path)}.`.startsWith(`${name}.`));
    if (!owner && !isEcho && !hidden.some((one) => startsWith(one.path, path))) return [path];
    if (equal(at(prior, path), at(planned, path))) return [];
    if (owner) return [owner.path, owner.versionPath];
    return isEcho ? hidden.filter(isInUse).map(({ versionPath }) => versionPath) : [path];
  });
}
