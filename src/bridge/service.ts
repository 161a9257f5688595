// This file says which calls the bridge rewrites. All others, known or not, are relayed as they are.
import { DiagnosticError } from "../framework/diagnostics.js";
import { apply } from "./apply.js";
import { generateConfig, importResources, move, upgrade } from "./arrivals.js";
import { lookUp, type Manifest } from "./manifest.js";
import { type Diagnostic, decodeMessage, diagnostic, fromWire, toWire, wire } from "./messages.js";
import { plan } from "./plan.js";
import { Redactor, wholeLines } from "./redactor.js";
import { read } from "./refresh.js";
import { type Call, type Interceptors, only } from "./relay.js";
import type { Provider, Resource } from "./resource.js";
import { addTwins, type Protocol } from "./schema.js";
import { withTwins } from "./twins.js";
import { validate } from "./validate.js";

interface Codec<Message, Fields = Message> {
  decode(reader: Parameters<typeof wire.TypedRequest.decode>[0]): Message;
  encode(message: Fields): { finish(): Uint8Array };
}

export function callPaths(protocol: Protocol) {
  const path = (inVersion6: string, inVersion5 = inVersion6) =>
    `/tfplugin${protocol}.Provider/${protocol === 5 ? inVersion5 : inVersion6}`;
  return {
    schema: path("GetProviderSchema", "GetSchema"),
    validate: path("ValidateResourceConfig", "ValidateResourceTypeConfig"),
    upgrade: path("UpgradeResourceState"),
    read: path("ReadResource"),
    plan: path("PlanResourceChange"),
    apply: path("ApplyResourceChange"),
    import: path("ImportResourceState"),
    move: path("MoveResourceState"),
    generate: path("GenerateResourceConfig"),
    list: path("ListResource"),
    stdio: "/plugin.GRPCStdio/StreamStdio",
  };
}

export function bridgeService(protocol: Protocol, manifest: Manifest, redactor = new Redactor()): Interceptors {
  const paths = callPaths(protocol);

  function providerOver(call: Call): Provider {
    const method =
      <Request, Response>(path: string, request: Codec<unknown, Request>, response: Codec<Response, never>) =>
      async (message: Request) =>
        decodeMessage(response, await only(call(path, request.encode(message).finish())));
    return {
      validate: method(paths.validate, wire.ValidateRequest, wire.ValidateResponse),
      upgrade: method(paths.upgrade, wire.UpgradeRequest, wire.UpgradeResponse),
      read: method(paths.read, wire.ReadRequest, wire.ReadResponse),
      plan: method(paths.plan, wire.PlanRequest, wire.PlanResponse),
      apply: method(paths.apply, wire.ApplyRequest, wire.ApplyResponse),
      import: method(paths.import, wire.TypedRequest, wire.ImportResponse),
      move: method(paths.move, wire.MoveRequest, wire.MoveResponse),
      generate: method(paths.generate, wire.GenerateRequest, wire.GenerateResponse),
    };
  }

  function resourceOf(typeName: string, call: Call): Resource | undefined {
    const shape = lookUp(manifest.resources, typeName);
    return shape && { typeName, shape, provider: providerOver(call), redactor };
  }

  async function reply<Response extends { diagnostics: Diagnostic[] }>(
    type: Codec<Response>,
    responding: Promise<Response>,
  ): Promise<Uint8Array> {
    const response = await responding.catch((error: unknown) => {
      if (!(error instanceof DiagnosticError)) throw error;
      const diagnostics = [diagnostic("error", error.summary, error.detail)];
      return Object.assign(type.decode(new Uint8Array()), { diagnostics });
    });
    for (const one of response.diagnostics) {
      one.summary = redactor.redact(one.summary ?? "");
      one.detail = redactor.redact(one.detail ?? "");
    }
    return type.encode(response).finish();
  }

  /** A call about a type without twins is handed on undecoded. */
  function forResources<Request, Response extends { diagnostics: Diagnostic[] }>(
    path: string,
    request: Codec<Request, never>,
    response: Codec<Response>,
    handle: (resource: Resource, request: Request) => Promise<Response>,
  ): Interceptors {
    return {
      async *[path](bytes: Uint8Array, call: Call) {
        const resource = resourceOf(wire.TypedRequest.decode(bytes).typeName, call);
        if (resource) yield await reply(response, handle(resource, decodeMessage(request, bytes)));
        else yield* call(path, bytes);
      },
    };
  }

  return {
    ...forResources(paths.validate, wire.ValidateRequest, wire.ValidateResponse, validate),
    ...forResources(paths.upgrade, wire.UpgradeRequest, wire.UpgradeResponse, upgrade),
    ...forResources(paths.read, wire.ReadRequest, wire.ReadResponse, read),
    ...forResources(paths.plan, wire.PlanRequest, wire.PlanResponse, plan),
    ...forResources(paths.apply, wire.ApplyRequest, wire.ApplyResponse, apply),
    ...forResources(paths.generate, wire.GenerateRequest, wire.GenerateResponse, generateConfig),

    async *[paths.schema](bytes, call) {
      const response = decodeMessage(wire.SchemaResponse, await only(call(paths.schema, bytes)));
      addTwins(protocol, response, manifest.resources);
      yield wire.SchemaResponse.encode(response).finish();
    },

    async *[paths.import](bytes, call) {
      const importing = providerOver(call).import(decodeMessage(wire.TypedRequest, bytes));
      const concealing = importResources(importing, (typeName) => resourceOf(typeName, call));
      yield await reply(wire.ImportResponse, redactor.holdLogsDuring(concealing));
    },

    async *[paths.move](bytes, call) {
      const request = decodeMessage(wire.MoveRequest, bytes);
      const { sourceProviderAddress, sourceTypeName, targetTypeName: typeName } = request;
      // A provider accepts a move from one of its own types only under its own address.
      if (manifest.addresses.includes(sourceProviderAddress)) request.sourceProviderAddress = manifest.original;
      const target = resourceOf(typeName, call) ?? { typeName, shape: {}, provider: providerOver(call), redactor };
      yield await reply(wire.MoveResponse, move(lookUp(manifest.resources, sourceTypeName) ?? {}, target, request));
    },

    async *[paths.list](bytes, call) {
      const shape = lookUp(manifest.resources, wire.TypedRequest.decode(bytes).typeName) ?? {};
      for await (const message of call(paths.list, bytes)) {
        const event = decodeMessage(wire.ListEvent, message);
        if (event.resource) event.resource = toWire(withTwins(shape, fromWire(event.resource)));
        yield wire.ListEvent.encode(event).finish();
      }
    },

    async *[paths.stdio](bytes, call) {
      const [ofStdout, ofStderr] = [wholeLines(), wholeLines()];
      for await (const message of call(paths.stdio, bytes)) {
        const printed = decodeMessage(wire.StdioData, message);
        printed.data = await redactor.redactLog((printed.channel === 1 ? ofStdout : ofStderr)(printed.data));
        if (printed.data.length > 0) yield wire.StdioData.encode(printed).finish();
      }
    },
  };
}
