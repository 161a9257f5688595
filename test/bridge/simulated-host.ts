// This host drives one resource through the bridge in process, with the calls and in the order that real hosts use.
import { pathFromWire, wire } from "../../src/bridge/messages.js";
import { only } from "../../src/bridge/relay.js";
import { surveySchema } from "../../src/bridge/schema.js";
import { bridgeService, callPaths } from "../../src/bridge/service.js";
import { holdsSecret } from "../support/leaks.js";
import { clone, pack, same, schemaResponse, scriptedProvider, typeName, unpack } from "./scripted-provider.js";

const addresses = { original: "example.test/demo/demo", addresses: ["terraform.local/bridged/demo"] };

/** Private state has JSON in base64 inside JSON. */
const opened = (bytes) =>
  Buffer.from(bytes ?? [])
    .toString()
    .replace(/"([A-Za-z0-9+/=]{16,})"/g, (all, text) => all + Buffer.from(text, "base64"));

export function simulate(members, habits = {}, protocol = 5) {
  const provider = scriptedProvider(protocol, members, habits);
  const { resources } = surveySchema(
    protocol,
    wire.SchemaResponse.decode(schemaResponse(protocol, provider.members)),
    [],
  );
  const paths = callPaths(protocol);
  const host = { provider, state: null, private: new Uint8Array(), saved: [], messages: [] };
  let service;
  /** Each command starts a new bridge, which remembers nothing. */
  const restart = () => {
    service = bridgeService(protocol, { ...addresses, executable: "", resources });
  };
  restart();

  async function call(name, fields) {
    const type = name[0].toUpperCase() + name.slice(1);
    const prefix = name === "move" ? [] : [wire.TypedRequest.encode({ typeName }).finish()];
    const request = Buffer.concat([...prefix, (wire[`${type}Request`] ?? wire.TypedRequest).encode(fields).finish()]);
    const answer = service[paths[name]](request, async function* (path, bytes) {
      yield await provider.methods[path](bytes);
    });
    const response = wire[`${type}Response`].decode(await only(answer));
    const result = response.resources?.[0] ?? response;
    host.saved.push(JSON.stringify(unpack(result.state)), opened(result.private));
    host.messages.push(...response.diagnostics);
    const errors = response.diagnostics.filter(({ severity }) => severity === 1).map(({ summary }) => summary);
    return {
      ...result,
      state: unpack(result.state ?? result.config),
      private: result.private ?? new Uint8Array(),
      errors,
    };
  }

  /** A configuration has every attribute, and the unset ones are null. */
  function complete(given, shape = resources[typeName], schema = provider.members) {
    const twins = Object.keys(shape?.twins ?? {}).flatMap((name) => [`${name}_wo`, `${name}_wo_version`]);
    const entries = [...Object.keys(schema), ...twins].map((name) => {
      const inner = (item) => complete(item, shape.nested[name], schema[name].members);
      return [name, schema[name]?.block ? (given[name] ?? []).map(inner) : (given[name] ?? null)];
    });
    return Object.fromEntries(entries);
  }

  async function planFrom(prior, given, bytes) {
    const config = given && complete(given);
    const kept = Object.entries(provider.members).filter(([name, { computed }]) => computed && config?.[name] === null);
    const proposed = config && {
      ...config,
      ...Object.fromEntries(kept.map(([name]) => [name, prior?.[name] ?? null])),
    };
    const planned = await call("plan", {
      priorState: pack(prior),
      proposedState: pack(proposed),
      config: pack(config),
      private: bytes,
    });
    const at = (value, path) => path.reduce((inner, step) => inner?.[step.key ?? step], value);
    const replaces = (planned.requiresReplace ?? [])
      .map(pathFromWire)
      .some((path) => !same(at(prior, path), at(planned.state, path)));
    const action = !prior
      ? "create"
      : !config
        ? "delete"
        : replaces
          ? "replace"
          : same(prior, planned.state)
            ? "none"
            : "update";
    return { ...planned, config, action: planned.errors.length > 0 ? "error" : action };
  }

  async function keep(calling) {
    const { state, private: bytes, errors } = await calling;
    Object.assign(host, { state, private: bytes });
    return errors;
  }

  const raw = () => ({ json: Buffer.from(JSON.stringify(host.state)) });
  const read = () => keep(call("read", { state: pack(host.state), private: host.private }));
  const applyPlan = ({ state, config, private: bytes }) =>
    keep(
      call("apply", { priorState: pack(host.state), plannedState: pack(state), config: pack(config), private: bytes }),
    );

  async function refresh() {
    restart();
    if (!host.state) return [];
    const { state } = await call("upgrade", { rawState: raw() });
    // Hosts parse a number that comes as text.
    host.state = JSON.parse(JSON.stringify(state), (key, value) =>
      key.endsWith("_wo_version") && value ? Number(value) : value,
    );
    return read();
  }

  async function validate(config, writeOnlyAttributesAllowed = true) {
    return (
      await call("validate", { config: pack(complete(config)), clientCapabilities: { writeOnlyAttributesAllowed } })
    ).errors;
  }

  async function plan(config) {
    const errors = await refresh();
    return errors.length > 0 ? { action: "error", errors } : planFrom(host.state, config, host.private);
  }

  /** `atPlan` has what differs in the first plan, such as an unknown. The result is that plan's action, or "failed". */
  async function apply(config, atPlan = {}) {
    const first = await plan(config && { ...config, ...atPlan });
    if (["none", "error"].includes(first.action)) return first.action;
    restart();
    if (first.action === "replace") await applyPlan({ state: null, config: null, private: first.private });
    const final = await planFrom(host.state, config, host.private);
    if (final.action === "error") return "failed";
    for (const [name, value] of Object.entries(first.action === "replace" ? {} : (first.state ?? {})))
      if (!JSON.stringify(value).includes('"type":0') && !same(value, final.state[name]))
        throw new Error(`The final plan is inconsistent in ${name}.`);
    return (await applyPlan(final)).length > 0 ? "failed" : first.action;
  }

  return Object.assign(host, {
    call,
    refresh,
    validate,
    plan,
    apply,
    async import(remote) {
      provider.remote = clone(remote);
      await keep(call("import", {}));
      await read();
    },
    move() {
      const [sourceProviderAddress] = addresses.addresses;
      const names = { sourceProviderAddress, sourceTypeName: typeName, targetTypeName: typeName };
      return keep(call("move", { ...names, sourceState: raw(), sourcePrivate: host.private }));
    },
    warnings: () => [...new Set(host.messages.filter(({ severity }) => severity === 2).map(({ summary }) => summary))],
    /** Says whether any state, plan, private state or message has held the secret since `saved` was last emptied. */
    hasLeaked: (secret) => holdsSecret([...host.saved, JSON.stringify(host.messages)].join("\n"), secret),
  });
}
