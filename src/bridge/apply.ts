import { echoWarnings, emptyResults, exposureWarning, findEchoes, uncheckedWarning, withhold } from "./echoes.js";
import type { Shape } from "./manifest.js";
import { fromWire, hasFailed, toWire, wire } from "./messages.js";
import { joinPrivate, splitPrivate, withoutSecrets } from "./private-state.js";
import { type Hidden, hiddenArguments, isInUse, priorValue, type Resource } from "./resource.js";
import { Secrets } from "./secrets.js";
import { type Form, formOf, standIn } from "./stand-in.js";
import { combine, conceal, objectsIn, providerConfig, schemaName, without, withoutTwins, withTwins } from "./twins.js";
import { missingValue, pointAtTwins } from "./validate.js";
import { at, equal, put, textsIn, type Value, withUnknownsAsNull } from "./values.js";

export async function apply(resource: Resource, request: wire.ApplyRequest): Promise<wire.ApplyResponse> {
  const { typeName, shape, provider, redactor } = resource;
  const { notes, own } = splitPrivate(request.private);
  const { unchanged = [], shifted = [], isLocal = false, hasStandIns = true } = notes.plan ?? {};
  const [prior, planned, config] = [
    fromWire(request.priorState),
    fromWire(request.plannedState),
    fromWire(request.config),
  ];
  const hidden = hiddenArguments(shape, notes, prior, planned, config);
  for (const argument of hidden) if (shifted.includes(argument.address)) argument.isSent = false;
  const inUse = hidden.filter(isInUse);
  const changed = hidden.filter(({ isSent, address }) => !isSent && !unchanged.includes(address));
  redactor.learn(...inUse.map(({ value }) => value));

  const diagnostics = inUse.filter(({ value }) => value === null).map(missingValue);
  if (diagnostics.length > 0)
    return new wire.ApplyResponse({ state: request.priorState, private: request.private, diagnostics });
  if (isLocal && planned !== null) {
    const kept = joinPrivate({ forms: formsAfter(hidden, changed, false), echoes: notes.echoes }, own);
    return new wire.ApplyResponse({ state: request.plannedState, private: kept, identity: request.identity });
  }

  const [providerPrior, providerPlanned] = [withoutTwins(shape, prior), withoutTwins(shape, planned)];
  for (const argument of hidden) {
    const next = combine(argument, argument.value, argument.plain);
    put(providerPlanned, argument.path, next);
    put(providerPrior, argument.path, unchanged.includes(argument.address) ? next : priorValue(argument, hasStandIns));
  }
  request.priorState = toWire(providerPrior);
  request.plannedState = toWire(providerPlanned);
  request.config = toWire(providerConfig(shape, config));
  request.private = own;
  const response = await provider.apply(request);
  pointAtTwins(shape, config, response.diagnostics);

  // After a failed delete, the resource is as it was.
  const expected = planned ?? prior;
  const failed = hasFailed(response) && prior !== null;
  const names = (failed ? hidden : inUse).map(({ path }) => schemaName(path));
  const forHost = (value: Value) => {
    const result = withTwins(shape, value, expected);
    conceal(shape, result, expected, names);
    return result;
  };
  const state = forHost(fromWire(response.state));
  if (failed) undoVersions(shape, state, prior, changed);

  const values = hidden.flatMap(({ value, form }) => [value, standIn(form)]);
  const secrets = new Secrets(values, textsIn(withoutTwins(shape, expected)));
  const hasSentValue = state !== null && !hasFailed(response) && changed.some(({ value }) => value !== null);
  const refreshed = hasSentValue ? forHost(await firstRefresh(resource, request, response)) : null;
  const found = [state, refreshed].flatMap((one) => findEchoes(shape, one, secrets));
  const known = [...(notes.echoes ?? []), ...found];
  const unchecked = hasSentValue && refreshed === null ? emptyResults(shape, state, [...names, ...known]) : [];
  const echoes = [...new Set([...known, ...unchecked])];
  withhold(shape, state, echoes, withUnknownsAsNull(expected));
  response.diagnostics.push(...echoWarnings(typeName, found, notes.echoes));
  if (unchecked.length > 0) response.diagnostics.push(uncheckedWarning(typeName, unchecked));
  if (!echoes.includes("id") && textsIn(fromWire(response.identity?.data)).some((text) => secrets.isEchoedBy(text)))
    response.diagnostics.push(exposureWarning(typeName, "identity"));

  if (response.state) response.state = toWire(state);
  const forms = formsAfter(hidden, changed, failed);
  response.private = joinPrivate({ forms, echoes }, withoutSecrets(response.private, secrets));
  return response;
}

/**
 * Some echoes appear only on a refresh, and only now is the value at hand to find them. A failure gives null, since the
 * host must still get the state of what has been applied.
 */
async function firstRefresh(
  { typeName, provider }: Resource,
  { providerMeta }: wire.ApplyRequest,
  { state, private: own, identity }: wire.ApplyResponse,
) {
  return provider.read({ typeName, providerMeta, state, private: own, identity }).then(
    (read) => (hasFailed(read) ? null : fromWire(read.state)),
    () => null,
  );
}

/** SDK 2 saves the planned values of an update that fails. With the old versions back, the next plan tries again. */
function undoVersions(shape: Shape, state: Value, prior: Value, changed: Hidden[]): void {
  for (const argument of changed) {
    const { path, versionPath, version, priorVersion, priorPlain, value } = argument;
    // A block that has shifted may have the same version as before, which would pass for sent.
    put(state, versionPath, equal(version, priorVersion) ? null : priorVersion);
    // Plaintext that has moved to the twin does not come back.
    put(state, path, without(argument, priorPlain, value));
  }
  for (const { shape: inner, path } of objectsIn(shape, state))
    for (const name of inner.ownVersions ?? []) put(state, [...path, name], at(prior, [...path, name]));
}

/** Gives the form of each value that the provider now has and state lacks, by the argument's address. */
function formsAfter(hidden: Hidden[], changed: Hidden[], failed: boolean): Record<string, Form> {
  const forms = hidden.flatMap((argument): [string, Form][] => {
    const { address, version, value, form } = argument;
    const isChanged = changed.includes(argument);
    if (version === null && !(failed && isChanged)) return [];
    return [[address, isChanged && !failed ? formOf(value) : either(form, formOf(value))]];
  });
  return Object.fromEntries(forms);
}

/** Unless an update has replaced the value, the remote side may have the keys of the old map and of the new one. */
function either(old: Form, next: Form): Form {
  const membersOf = (form: Form) => (typeof form === "object" && form && "members" in form ? form.members : undefined);
  const [before, after] = [membersOf(old), membersOf(next)];
  return before && after ? { members: [...new Map([...after, ...before])] } : (old ?? next);
}
