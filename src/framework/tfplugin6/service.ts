import type { Methods } from "../../plugin/grpc.js";
import { log } from "../../plugin/log.js";
import { Core } from "../core.js";
import type { Call, Described, Provider } from "../definitions.js";
import { DiagnosticError } from "../diagnostics.js";
import { refuseWriteOnly } from "../validate.js";
import {
  answerToWire,
  configFromWire,
  fromWire,
  notesFromWire,
  notesToWire,
  toWire,
  wireDiagnostic,
  wirePath,
} from "./convert.js";
import { tfplugin6 as requests } from "./generated/requests.js";
import { tfplugin6 as responses } from "./generated/responses.js";
import { schemaVersion, wireSchema } from "./wire-schema.js";

type CallName = {
  [Name in keyof typeof requests]: (typeof requests)[Name] extends { Request: unknown } ? Name : never;
}[keyof typeof requests];
type Request<Name extends CallName> = ReturnType<(typeof requests)[Name]["Request"]["decode"]>;
type Response<Name extends CallName> = Parameters<(typeof responses)[Name]["Response"]["encode"]>[0];

// Written by call name, so that one name picks a matching decoder, encoder and handler.
const decoders: { [Name in CallName]: { Request: { decode(bytes: Uint8Array): Request<Name> } } } = requests;
const encoders: { [Name in CallName]: { Response: { encode(response: Response<Name>): { finish(): Uint8Array } } } } =
  responses;

const serverCapabilities = { getProviderSchemaOptional: true, planDestroy: true };

function find<T extends Described>(definitions: readonly T[], typeName: string): T {
  const found = definitions.find(({ name }) => name === typeName);
  if (found) return found;
  throw new DiagnosticError("Unknown type", `This version of the provider has no "${typeName}". Upgrade the provider.`);
}

/** Adapts a provider to the calls of plugin protocol 6. */
export function providerService<Session>(provider: Provider<Session>): Methods {
  const core = new Core(provider);
  const { dataSources, ephemeralResources, resources } = provider;
  const methods: Methods = {};

  function on<Name extends CallName>(
    name: Name,
    handle: (request: Request<Name>, call: Call) => Response<Name> | Promise<Response<Name>>,
    onFailure?: (request: Request<Name>) => Response<Name>,
  ): void {
    methods[`/tfplugin6.Provider/${name}`] = async (bytes) => {
      const request = decoders[name].Request.decode(bytes);
      const { result, report } = await core.run((call) => handle(request, call));
      log("trace", "Answered a call", { call: name, diagnostics: report.all.length });
      const response = { ...(result ?? onFailure?.(request)), diagnostics: report.all.map(wireDiagnostic) };
      // Every field of a response is optional, so diagnostics alone make a valid one.
      return encoders[name].Response.encode(response as Response<Name>).finish();
    };
  }

  function validate(definition: Described, request: requests.ValidateProviderConfig.Request.$Properties, call: Call) {
    core.validate(definition, configFromWire(definition, request.config), call.report);
    return {};
  }

  on("GetMetadata", () => {
    const names = (definitions: readonly Described[]) => definitions.map(({ name }) => ({ typeName: name }));
    return {
      serverCapabilities,
      dataSources: names(dataSources),
      ephemeralResources: names(ephemeralResources),
      resources: names(resources),
    };
  });

  on("GetProviderSchema", () => {
    const schemas = (definitions: readonly Described[]) =>
      Object.fromEntries(definitions.map((definition) => [definition.name, wireSchema(definition)]));
    return {
      serverCapabilities,
      provider: wireSchema(provider),
      dataSourceSchemas: schemas(dataSources),
      ephemeralResourceSchemas: schemas(ephemeralResources),
      resourceSchemas: schemas(resources),
    };
  });

  on("GetResourceIdentitySchemas", () => ({}));
  on("GetFunctions", () => ({}));
  on("CloseEphemeralResource", () => ({}));

  on("StopProvider", () => {
    core.stop();
    return {};
  });

  on("ValidateProviderConfig", (request, call) => validate(provider, request, call));

  on("ValidateDataResourceConfig", (request, call) => validate(find(dataSources, request.typeName), request, call));

  on("ValidateEphemeralResourceConfig", (request, call) =>
    validate(find(ephemeralResources, request.typeName), request, call),
  );

  on("ValidateResourceConfig", (request, { report }) => {
    const resource = find(resources, request.typeName);
    const config = configFromWire(resource, request.config);
    if (!request.clientCapabilities?.writeOnlyAttributesAllowed) refuseWriteOnly(resource.schema, config, report);
    core.validate(resource, config, report);
    return {};
  });

  on("ConfigureProvider", async (request, call) => {
    log("debug", "Configuring", { host_version: request.terraformVersion });
    await core.configure(configFromWire(provider, request.config), call);
    return {};
  });

  on("ReadDataSource", async (request, call) => {
    const reader = find(dataSources, request.typeName);
    const state = await core.readDataSource(reader, configFromWire(reader, request.config), call);
    return { state: answerToWire(reader, state, request.config) };
  });

  on("OpenEphemeralResource", async (request, call) => {
    const reader = find(ephemeralResources, request.typeName);
    const result = await core.openEphemeral(reader, configFromWire(reader, request.config), call);
    return { result: answerToWire(reader, result, request.config) };
  });

  on("UpgradeResourceState", ({ typeName, version, rawState }) => {
    if (Number(version) > schemaVersion) {
      throw new DiagnosticError("State from a newer provider", `Upgrade the provider to read this ${typeName}.`);
    }
    const resource = find(resources, typeName);
    const state = fromWire(resource, { json: rawState?.json });
    // A null result would make the host forget the resource.
    if (!state) throw new DiagnosticError("Unreadable state", "This state predates Terraform 0.12. Upgrade it first.");
    return { upgradedState: answerToWire(resource, state, { json: rawState?.json }) };
  });

  on(
    "ReadResource",
    async (request, call) => {
      const resource = find(resources, request.typeName);
      const stored = { state: configFromWire(resource, request.currentState), notes: notesFromWire(request.private) };
      const { state, notes } = await core.refresh(resource, stored, call);
      return { newState: answerToWire(resource, state, request.currentState), private: notesToWire(notes) };
    },
    (request) => ({ newState: request.currentState, private: request.private }),
  );

  on("PlanResourceChange", async (request, call) => {
    const resource = find(resources, request.typeName);
    const prior = { state: fromWire(resource, request.priorState), notes: notesFromWire(request.priorPrivate) };
    const { state, notes, replace } = await core.plan(resource, fromWire(resource, request.config), prior, call);
    return {
      plannedState: answerToWire(resource, state, request.config),
      plannedPrivate: notesToWire(notes),
      requiresReplace: replace.map((name) => wirePath([name])),
    };
  });

  on(
    "ApplyResourceChange",
    async (request, call) => {
      const resource = find(resources, request.typeName);
      const change = {
        config: fromWire(resource, request.config),
        planned: fromWire(resource, request.plannedState),
        prior: { state: fromWire(resource, request.priorState), notes: notesFromWire(request.plannedPrivate) },
      };
      const { state, notes } = await core.apply(resource, change, call);
      return { newState: answerToWire(resource, state, request.plannedState), private: notesToWire(notes) };
    },
    (request) => ({ newState: request.priorState, private: request.plannedPrivate }),
  );

  on("ImportResourceState", async ({ typeName, id }, call) => {
    const resource = find(resources, typeName);
    const { state, notes } = await core.import(resource, id, call);
    return { importedResources: [{ typeName, state: toWire(resource, state), private: notesToWire(notes) }] };
  });

  return methods;
}
