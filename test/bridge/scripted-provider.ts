// This provider has one resource type, "demo_thing", whose schema and habits each test chooses. It plans as SDK 2 does.
import { isDeepStrictEqual } from "node:util";
import { decode, ExtData, encode } from "@msgpack/msgpack";
import { decodeMessage, pathToWire, wire } from "../../src/bridge/messages.js";
import { callPaths } from "../../src/bridge/service.js";

export const typeName = "demo_thing";
export const unknown = new ExtData(0, new Uint8Array(1));
export const pack = (value) => ({ msgpack: encode(value) });
export const unpack = (value) => (value?.msgpack?.length ? decode(value.msgpack) : null);
export const clone = (value) => unpack(pack(value));
export const same = (a, b) => isDeepStrictEqual(a, b) && !(a instanceof ExtData);

const nestings = { single: 1, list: 2, set: 3, map: 4 };

/** A member is `{ block: NESTING, members }`, `{ nested: NESTING, members, ...flags }`, or `{ type, ...flags }`. */
export function blockOf(protocol, members) {
  const attributes = Object.entries(members)
    .filter(([, { block }]) => !block)
    .map(([name, { type = "string", nested, members: inner, ...flags }]) => {
      const content = nested
        ? { nestedType: { ...blockOf(protocol, inner), nesting: nestings[nested] } }
        : { type: Buffer.from(JSON.stringify(type)) };
      const optional = !flags.required && !flags.computed;
      return wire[`Attribute${protocol}`].encode({ name, optional, ...content, ...flags }).finish();
    });
  const blockTypes = Object.entries(members)
    .filter(([, { block }]) => block)
    .map(([name, { block, members: inner }]) => ({
      typeName: name,
      nesting: nestings[block],
      block: blockOf(protocol, inner),
    }));
  return { attributes, blockTypes };
}

export const schemaResponse = (protocol, members) =>
  wire.SchemaResponse.encode({
    resourceSchemas: [{ typeName, schema: wire.Schema.encode({ block: blockOf(protocol, members) }).finish() }],
  }).finish();

export const failure = (detail) => ({ diagnostics: [{ severity: 1, summary: "Refused", detail }] });

/**
 * `forcesNew` lists the paths that force a replacement. The `plan`, `apply` and `read` habits may change the state that
 * they are given, and may return further fields of the response. `seen` records what the provider was sent.
 */
export function scriptedProvider(protocol, given, habits = {}) {
  const members = { id: { computed: true }, name: {}, ...given };
  const computed = Object.keys(members).filter((name) => members[name].computed);
  const paths = callPaths(protocol);
  const provider = { habits, remote: null, seen: { plan: [], apply: [], read: [], move: [] } };
  const at = (value, path) => path.reduce((inner, step) => inner?.[step.key ?? step], value);

  /** Like any real provider, this one cannot read an object that has other attributes than its schema. */
  function checked(object) {
    if (object && !isDeepStrictEqual(Object.keys(object).sort(), Object.keys(members).sort()))
      throw new Error(`Unexpected attributes: ${Object.keys(object)}`);
    if (
      JSON.stringify(object)
        .match(/_wo(_version)?"/g)
        ?.some(() => !JSON.stringify(members).includes("_wo"))
    )
      throw new Error("The provider was shown a twin.");
    return object;
  }
  const method = (name, handle) => async (bytes) => {
    const request = decodeMessage(wire[`${name}Request`] ?? wire.TypedRequest, bytes);
    return wire[`${name}Response`].encode(await handle(request)).finish();
  };
  const fromJson = ({ json }) => pack(checked(JSON.parse(Buffer.from(json).toString())));

  const methods = {
    [paths.schema]: async () => schemaResponse(protocol, members),
    [paths.validate]: method("Validate", ({ config }) => habits.validate?.(checked(unpack(config))) ?? {}),
    [paths.upgrade]: method("Upgrade", ({ rawState }) => ({ state: fromJson(rawState) })),
    [paths.generate]: method("Generate", ({ state }) => ({ config: pack(checked(unpack(state))) })),
    [paths.move]: method("Move", (request) => {
      provider.seen.move.push(request.sourceProviderAddress);
      return { state: fromJson(request.sourceState), private: request.sourcePrivate };
    }),
    [paths.import]: method("Import", () => {
      const empty = Object.entries(members).map(([name, { block }]) => [name, block ? [] : null]);
      return { resources: [{ typeName, state: pack({ ...Object.fromEntries(empty), id: "thing-1" }) }] };
    }),
    [paths.read]: method("Read", async (request) => {
      const current = checked(unpack(request.state));
      provider.seen.read.push(current);
      const state = clone(provider.remote ?? current);
      const extra = await habits.read?.(state, current);
      return { state: pack(state), private: request.private, ...extra };
    }),
    [paths.plan]: method("Plan", (request) => {
      const [prior, planned, config] = [request.priorState, request.proposedState, request.config]
        .map(unpack)
        .map(checked);
      provider.seen.plan.push({ prior, config });
      if (!planned) return { state: pack(null), private: request.private };
      for (const name of computed) planned[name] ??= unknown;
      const extra = habits.plan?.(planned, prior);
      const replacing = (prior ? (habits.forcesNew ?? []) : []).filter(
        (path) => !same(at(prior, path), at(planned, path)),
      );
      return { state: pack(planned), private: request.private, requiresReplace: replacing.map(pathToWire), ...extra };
    }),
    [paths.apply]: method("Apply", async (request) => {
      const [prior, planned] = [request.priorState, request.plannedState].map(unpack).map(checked);
      provider.seen.apply.push({ prior, planned, private: Buffer.from(request.private).toString() });
      const state = clone(planned);
      for (const name of state ? computed : [])
        if (state[name] instanceof ExtData) state[name] = name === "id" ? "thing-1" : null;
      const extra = state ? await habits.apply?.(state, prior) : undefined;
      if (!extra?.diagnostics) provider.remote = clone(state);
      return { state: pack(state), private: request.private, ...extra };
    }),
  };
  return Object.assign(provider, { members, methods });
}
