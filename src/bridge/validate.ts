import { type Shape, twinName, versionName } from "./manifest.js";
import { type Diagnostic, diagnostic, fromWire, pathFromWire, pathToWire, toWire, wire } from "./messages.js";
import type { Resource } from "./resource.js";
import { type Argument, argumentsIn, providerConfig } from "./twins.js";
import { at, isUnknown, pathText, type Value } from "./values.js";

const isSet = (value: Value) => value !== null && !isUnknown(value);

export function missingVersion({ address, twinPath }: Argument): Diagnostic {
  const detail =
    `The value is not saved, so only a new ${versionName(address)} can show that it has changed. ` +
    "Set that too, for example to the revision of the secret.";
  return diagnostic("error", `${twinName(address)} has no version`, detail, twinPath);
}

export function missingValue({ address, versionPath }: Argument): Diagnostic {
  const detail = `There is nothing to send, because ${twinName(address)} is null. Set both, or neither.`;
  return diagnostic("error", `${versionName(address)} has no value`, detail, versionPath);
}

/** An unknown may still turn out to be null, and the host validates again once it is known. */
export function bothForms({ address, kind, twinPath }: Argument, plain: Value, twin: Value): Diagnostic[] {
  if (!isSet(plain) || !isSet(twin)) return [];
  const isMap = kind === "map" && plain instanceof Map && twin instanceof Map;
  const shared = isMap ? [...plain.keys()].filter((key) => twin.has(key)) : [];
  if (isMap && shared.length === 0) return [];
  const detail = isMap
    ? `Both have the key ${shared.map((key) => JSON.stringify(key)).join(", ")}. Remove it from one of them.`
    : `Remove ${address}, which would be saved in state. Remove it from ignore_changes too, if it is there.`;
  return [diagnostic("error", `Both ${address} and ${twinName(address)} are set`, detail, twinPath)];
}

function problemsOf(argument: Argument, config: Value, allowsWriteOnly: boolean): Diagnostic[] {
  const { address, path, twinPath, versionPath } = argument;
  const [plain, twin, version] = [at(config, path), at(config, twinPath), at(config, versionPath)];
  if (twin !== null && !allowsWriteOnly) {
    const detail = "This host would save the value in state. Upgrade to Terraform 1.11 or OpenTofu 1.11.";
    return [diagnostic("error", `${twinName(address)} needs a newer host`, detail, twinPath)];
  }
  const conflicts = bothForms(argument, plain, twin);
  if (conflicts.length > 0) return conflicts;
  if (isSet(twin) && version === null) return [missingVersion(argument)];
  if (isSet(version) && twin === null) return [missingValue(argument)];
  if (!argument.required || plain !== null || twin !== null) return [];
  return [diagnostic("error", "Missing required argument", `Set either ${address} or ${twinName(address)}.`, path)];
}

/** The provider's complaint about an argument is shown at its twin, if that is what the user wrote. */
export function pointAtTwins(shape: Shape, config: Value, diagnostics: Diagnostic[]): void {
  for (const one of diagnostics) {
    const address = pathText(pathFromWire(one.attribute ?? {}));
    const argument = argumentsIn(shape, config).find((candidate) => candidate.address === address);
    if (argument && at(config, argument.path) === null && at(config, argument.twinPath) !== null)
      one.attribute = pathToWire(argument.twinPath);
  }
}

export async function validate({ shape, provider, redactor }: Resource, request: wire.ValidateRequest) {
  const config = fromWire(request.config);
  const all = argumentsIn(shape, config);
  redactor.learn(...all.map(({ twinPath }) => at(config, twinPath)));
  const allowsWriteOnly = Boolean(request.clientCapabilities?.writeOnlyAttributesAllowed);
  const diagnostics = all.flatMap((argument) => problemsOf(argument, config, allowsWriteOnly));
  if (diagnostics.length > 0) return new wire.ValidateResponse({ diagnostics });

  request.config = toWire(providerConfig(shape, config));
  const response = await provider.validate(request);
  pointAtTwins(shape, config, response.diagnostics);
  return response;
}
