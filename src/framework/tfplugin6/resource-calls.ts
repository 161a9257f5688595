import { DiagnosticError } from "../diagnostics.js";
import { refuseWriteOnly } from "../validate.js";
import {
  configFromWire,
  fromWire,
  identityToWire,
  notesFromWire,
  notesToWire,
  orUnset,
  receive,
  toWire,
  wirePath,
} from "./convert.js";
import { find, type Router } from "./router.js";
import { schemaVersion } from "./wire-schema.js";

export function serveResources<Session>(router: Router<Session>): void {
  const { core } = router;
  const { resources } = core.provider;

  router.on("ValidateResourceConfig", (request, { report }) => {
    const resource = find(resources, request.typeName);
    const config = configFromWire(resource, request.config);
    if (!request.clientCapabilities?.writeOnlyAttributesAllowed) refuseWriteOnly(resource.schema, config, report);
    core.validate(resource, config, report);
    return {};
  });

  function upgraded(typeName: string, version: number, json: Uint8Array | null | undefined) {
    if (version > schemaVersion) {
      throw new DiagnosticError("State from a newer provider", `Upgrade the provider to read this ${typeName}.`);
    }
    const resource = find(resources, typeName);
    const { values: state, answer } = receive(resource, { json });
    // A null result would make the host forget the resource.
    if (!state) throw new DiagnosticError("Unreadable state", "This state predates Terraform 0.12. Upgrade it first.");
    return answer(state);
  }

  router.on("UpgradeResourceState", ({ typeName, version, rawState }) => ({
    upgradedState: upgraded(typeName, Number(version), rawState?.json),
  }));

  router.on(
    "ReadResource",
    async (request, call) => {
      const resource = find(resources, request.typeName);
      const current = receive(resource, request.currentState);
      const stored = { state: orUnset(resource, current.values), notes: notesFromWire(request.private) };
      const { state, notes } = await core.refresh(resource, stored, call);
      return {
        newState: current.answer(state),
        private: notesToWire(notes),
        newIdentity: identityToWire(resource.identity, core.identify(resource, state, call)),
      };
    },
    (request) => ({ newState: request.currentState, private: request.private, newIdentity: request.currentIdentity }),
  );

  router.on("PlanResourceChange", async (request, call) => {
    const resource = find(resources, request.typeName);
    const prior = { state: fromWire(resource, request.priorState), notes: notesFromWire(request.priorPrivate) };
    const config = receive(resource, request.config);
    const { state, notes, replace } = await core.plan(resource, config.values, prior, call);
    return {
      plannedState: config.answer(state),
      plannedPrivate: notesToWire(notes),
      requiresReplace: replace.map((name) => wirePath([name])),
      // An update keeps its object. A new object has no identity until it exists.
      plannedIdentity: prior.state && state ? request.priorIdentity : null,
    };
  });

  router.on(
    "ApplyResourceChange",
    async (request, call) => {
      const resource = find(resources, request.typeName);
      const planned = receive(resource, request.plannedState);
      const change = {
        config: fromWire(resource, request.config),
        planned: planned.values,
        prior: { state: fromWire(resource, request.priorState), notes: notesFromWire(request.plannedPrivate) },
      };
      const { state, notes } = await core.apply(resource, change, call);
      return {
        newState: planned.answer(state),
        private: notesToWire(notes),
        newIdentity: identityToWire(resource.identity, core.identify(resource, state, call)),
      };
    },
    (request) => ({
      newState: request.priorState,
      private: request.plannedPrivate,
      newIdentity: request.plannedIdentity,
    }),
  );

  router.on("ImportResourceState", async ({ typeName, id, identity }, call) => {
    const resource = find(resources, typeName);
    const given = fromWire(resource.identity, identity?.identityData);
    const imported = await (given ? core.importByIdentity(resource, given, call) : core.import(resource, id, call));
    if (!imported) return {};
    const { state, notes } = imported;
    return {
      importedResources: [
        {
          typeName,
          state: toWire(resource, state),
          private: notesToWire(notes),
          identity: identityToWire(resource.identity, core.identify(resource, state, call)),
        },
      ],
    };
  });

  router.on("MoveResourceState", async (request) => {
    const { sourceTypeName, sourceSchemaVersion, sourceState, sourcePrivate, targetTypeName } = request;
    // A resource of the same type comes from this provider, or the one that it replaces, under another source address.
    if (sourceTypeName === targetTypeName) {
      const targetState = upgraded(targetTypeName, Number(sourceSchemaVersion), sourceState?.json);
      return { targetState, targetPrivate: sourcePrivate };
    }
    const resource = find(resources, targetTypeName);
    const source = { type: sourceTypeName, state: sourceState?.json ?? new Uint8Array() };
    return { targetState: toWire(resource, await core.move(resource, source)) };
  });
}
