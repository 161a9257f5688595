// A resource reaches the bridge without a configuration when it is imported, moved, listed or loaded from state.
import { isLosslessNumber, parse, stringify } from "lossless-json";
import type { Path } from "../framework/values.js";
import { hostIsLogging } from "../plugin/log.js";
import { twinsInConfiguration } from "./configuration.js";
import type { Shape } from "./manifest.js";
import { fromWire, toWire, type wire } from "./messages.js";
import { splitPrivate } from "./private-state.js";
import { concealResponse, type Saved } from "./refresh.js";
import { hiddenArguments, type Resource } from "./resource.js";
import { argumentsIn, schemaName, withoutTwins, withTwins } from "./twins.js";
import { at, put, type Value } from "./values.js";

/** Removes the twins from stored state, which is JSON, and returns the state as it was with them. */
function takeTwins(shape: Shape, raw: wire.RawState.$Properties | null | undefined): Value {
  if (!raw?.json?.length) return null;
  const json = parse(Buffer.from(raw.json).toString());
  const stored = valueOfJson(json);
  for (const { twinPath, versionPath } of argumentsIn(shape, stored))
    for (const path of [twinPath, versionPath]) deleteFromJson(json, path);
  raw.json = Buffer.from(stringify(json) ?? "");
  return stored;
}

/** Hosts accept a number as its decimal text. */
function valueOfJson(json: unknown): Value {
  if (Array.isArray(json)) return json.map(valueOfJson);
  if (json === null || typeof json === "boolean") return json;
  if (typeof json !== "object" || isLosslessNumber(json)) return String(json);
  return new Map(Object.entries(json).map(([key, item]) => [key, valueOfJson(item)]));
}

function deleteFromJson(json: unknown, [step, ...rest]: Path): void {
  if (typeof json !== "object" || json === null || step === undefined) return;
  const key = typeof step === "object" ? step.key : step;
  if (rest.length > 0) deleteFromJson(Reflect.get(json, key), rest);
  else Reflect.deleteProperty(json, key);
}

export async function upgrade({ typeName, shape, provider, redactor }: Resource, request: wire.UpgradeRequest) {
  const stored = takeTwins(shape, request.rawState);
  // Plaintext that is about to move to its twin must stay out of the log of the refresh that comes first.
  const moving = hostIsLogging ? twinsInConfiguration(typeName, shape) : [];
  for (const { path, versionPath } of argumentsIn(shape, stored))
    if (moving.includes(schemaName(path)) && at(stored, versionPath) === null) redactor.learn(at(stored, path));
  const response = await provider.upgrade(request);
  if (!response.state) return response;
  const state = withTwins(shape, fromWire(response.state), stored);
  // An upgrade may fill in a default.
  const unset = hiddenArguments(shape, {}, stored, stored, null).filter(({ plain }) => plain === null);
  for (const { path } of unset) put(state, path, null);
  response.state = toWire(state);
  return response;
}

/** Withholds each argument whose twin the configuration may use, until a plan shows whether this resource does. */
function concealImported<Response extends Saved>(resource: Resource, response: Response): Response {
  const names = twinsInConfiguration(resource.typeName, resource.shape);
  return concealResponse(resource, response, null, names.length > 0 ? { imported: names } : {});
}

/** One import may bring resources of several types. `resourceOf` gives nothing for a type that has no twins. */
export async function importResources(
  importing: Promise<wire.ImportResponse>,
  resourceOf: (typeName: string) => Resource | undefined,
) {
  const response = await importing;
  for (const imported of response.resources) {
    const resource = resourceOf(imported.typeName ?? "");
    if (resource) concealImported(resource, imported);
  }
  return response;
}

/** A twin keeps its version if the new type has it in the same place. Otherwise it is treated as after an import. */
export async function move(source: Shape, target: Resource, request: wire.MoveRequest) {
  const stored = takeTwins(source, request.sourceState);
  const { notes, own } = splitPrivate(request.sourcePrivate);
  request.sourcePrivate = own;
  const response = await target.provider.move(request);
  const moved = withTwins(target.shape, fromWire(response.state), stored);
  const inUse = (shape: Shape, state: Value) => hiddenArguments(shape, {}, state, state, null);
  const kept = inUse(target.shape, moved);
  for (const { path } of kept.filter(({ path }) => at(stored, path) === null)) put(moved, path, null);
  if (kept.length < inUse(source, stored).length) return concealImported(target, response);
  return concealResponse(target, response, moved, notes, kept);
}

export async function generateConfig({ shape, provider }: Resource, request: wire.GenerateRequest) {
  request.state = toWire(withoutTwins(shape, fromWire(request.state)));
  const response = await provider.generate(request);
  if (response.config) response.config = toWire(withTwins(shape, fromWire(response.config)));
  return response;
}
