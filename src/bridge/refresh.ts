// Many providers read an argument back. A refresh has no configuration, so the version in state and the notes in
// private state say what to withhold.
import { attributesIn, findEchoes, withhold } from "./echoes.js";
import { type Diagnostic, fromWire, hasFailed, toWire, type wire } from "./messages.js";
import { joinPrivate, type Notes, splitPrivate, withoutSecrets } from "./private-state.js";
import type { Inputs } from "./provider-plan.js";
import { type Hidden, hiddenArguments, priorValue, type Resource } from "./resource.js";
import { Secrets } from "./secrets.js";
import { formOf, standIn } from "./stand-in.js";
import { conceal, schemaNameOfAddress, without, withoutTwins, withTwins } from "./twins.js";
import { at, isEmpty, put, textsIn, type Value } from "./values.js";

export function read(resource: Resource, request: wire.ReadRequest): Promise<wire.ReadResponse> {
  const { notes, own } = splitPrivate(request.private);
  const current = fromWire(request.state);
  const hidden = hiddenArguments(resource.shape, notes, current, current, null);
  request.private = own;
  const reading = readState(resource, request, current, hidden).then((response) =>
    concealResponse(resource, response, current, notes, hidden),
  );
  return hidden.length > 0 || notes.imported ? resource.redactor.holdLogsDuring(reading) : reading;
}

/**
 * Providers can read without a top-level argument, as they do after an import. In a block they may count on it, and a
 * few parse it wherever it is, so those get a stand-in.
 */
async function readState(
  { shape, provider }: Resource,
  request: wire.ReadRequest.$Properties,
  current: Value,
  hidden: Hidden[],
) {
  const ask = (needsStandIn: (argument: Hidden) => boolean) => {
    const state = withoutTwins(shape, current);
    for (const argument of hidden) put(state, argument.path, priorValue(argument, needsStandIn(argument)));
    request.state = toWire(state);
    return provider.read(request);
  };
  const isNested = ({ path }: Hidden) => path.length > 1;
  const isFound = (response: wire.ReadResponse) => !hasFailed(response) && fromWire(response.state) !== null;
  const first = await ask(isNested);
  if (isFound(first) || hidden.every(isNested)) return first;
  const second = await ask(() => true);
  return isFound(second) ? second : first;
}

/** The parts of a response that the host saves. */
export type Saved = Pick<wire.ReadResponse.$Properties, "state" | "private">;

/** Turns a provider's state and private bytes into the host's, where no configuration is at hand. */
export function concealResponse<Response extends Saved>(
  { shape, redactor }: Resource,
  response: Response,
  current: Value,
  notes: Notes,
  hidden: Hidden[] = [],
): Response {
  const state = withTwins(shape, fromWire(response.state), current);
  // A block that one refresh does not find takes its version with it. Its form is still noted when it comes back.
  const addresses = [...hidden.map(({ address }) => address), ...Object.keys(notes.forms ?? {})];
  const names = [...addresses.map(schemaNameOfAddress), ...(notes.imported ?? [])];
  const removed = new Map([...conceal(shape, state, current, names)].filter(([, value]) => !isEmpty(value)));
  redactor.learn(...removed.values());

  const published = attributesIn(shape, state).flatMap(({ isResult, value }) => (isResult ? [] : textsIn(value)));
  const values = [...removed.values(), ...hidden.map(({ form }) => standIn(form))];
  const secrets = new Secrets(values, [...published, ...textsIn(current)]);
  // The plan reports an id that echoes a value, so it is not noted as known here.
  const found = findEchoes(shape, state, secrets).filter((name) => name !== "id");
  // Hosts drop private state when a plugin dies during apply. Any result that is null may then have been an echo.
  const lost = hidden.length > 0 && !notes.forms ? attributesIn(shape, current) : [];
  const suspects = lost.filter(({ name, isResult, value }) => isResult && value === null && !names.includes(name));
  const echoes = [...new Set([...(notes.echoes ?? []), ...found, ...suspects.map(({ name }) => name)])];
  withhold(shape, state, echoes, current);

  const importedForms = notes.imported ? [...removed].map(([address, value]) => [address, formOf(value)]) : [];
  const forms = { ...notes.forms, ...Object.fromEntries(importedForms) };
  if (response.state) response.state = toWire(state);
  const own = withoutSecrets(response.private ?? new Uint8Array(), secrets);
  response.private = joinPrivate({ forms, echoes, imported: notes.imported }, own);
  return response;
}

/**
 * Reads the `wanted` arguments from the remote side, and puts them in a plan's inputs, so that the provider can compare
 * them with the configuration. The result has the errors of a read that fails.
 */
export async function readBack(
  resource: Resource,
  { providerMeta, identity, private: own }: wire.PlanRequest,
  notes: Notes,
  { prior, proposed, config }: Inputs,
  wanted: Hidden[],
  withEchoes: boolean,
): Promise<Diagnostic[]> {
  if (wanted.length === 0) return [];
  const { typeName, shape, redactor } = resource;
  const hidden = hiddenArguments(shape, notes, prior, prior, null);
  const reading = readState(resource, { typeName, providerMeta, identity, private: own }, prior, hidden).then(
    (read) => {
      const state = fromWire(read.state);
      redactor.learn(...hidden.map((one) => without(one, at(state, one.path), one.plain)));
      return read;
    },
  );
  const response = await redactor.holdLogsDuring(reading);
  if (hasFailed(response)) return response.diagnostics;

  const remote = fromWire(response.state);
  const standIns = new Secrets(hidden.map(({ form }) => standIn(form)));
  const echoes = attributesIn(shape, prior).filter(({ name }) => withEchoes && notes.echoes?.includes(name));
  for (const { path, computed } of [...wanted, ...echoes.map(({ path }) => ({ path, computed: true }))]) {
    const value = at(remote, path);
    if (isEmpty(value) || textsIn(value).some((text) => standIns.isEchoedBy(text))) continue;
    put(prior, path, value);
    if (computed && at(config, path) === null) put(proposed, path, value);
  }
  return [];
}
