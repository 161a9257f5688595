import type { Methods } from "../../plugin/grpc.js";
import { log } from "../../plugin/log.js";
import { Core } from "../core.js";
import type { Call, Described, Provider } from "../definitions.js";
import { serveActions } from "./action-calls.js";
import { configFromWire, orUnset, receive } from "./convert.js";
import type { tfplugin6 as requests } from "./generated/requests.js";
import { serveLists } from "./list-calls.js";
import { serveResources } from "./resource-calls.js";
import { find, Router } from "./router.js";
import { wireIdentitySchema, wireSchema } from "./wire-schema.js";

const serverCapabilities = { getProviderSchemaOptional: true, planDestroy: true, moveResourceState: true };

function byName<T extends Described, Wire>(definitions: readonly T[], describe: (definition: T) => Wire) {
  return Object.fromEntries(definitions.map((definition) => [definition.name, describe(definition)]));
}

export function providerService<Session>(provider: Provider<Session>): Methods {
  const core = new Core(provider);
  const router = new Router(core);
  const { dataSources, ephemeralResources, resources, listResources, actions } = provider;

  function validate(definition: Described, request: requests.ValidateProviderConfig.Request.$Properties, call: Call) {
    core.validate(definition, configFromWire(definition, request.config), call.report);
    return {};
  }

  router.on("GetMetadata", () => {
    const names = (definitions: readonly Described[]) => definitions.map(({ name }) => ({ typeName: name }));
    return {
      serverCapabilities,
      dataSources: names(dataSources),
      ephemeralResources: names(ephemeralResources),
      resources: names(resources),
      listResources: names(listResources),
      actions: names(actions),
    };
  });

  router.on("GetProviderSchema", () => ({
    serverCapabilities,
    provider: wireSchema(provider),
    dataSourceSchemas: byName(dataSources, wireSchema),
    ephemeralResourceSchemas: byName(ephemeralResources, wireSchema),
    resourceSchemas: byName(resources, wireSchema),
    listResourceSchemas: byName(listResources, wireSchema),
    actionSchemas: byName(actions, (action) => ({ schema: wireSchema(action) })),
  }));

  router.on("GetResourceIdentitySchemas", () => ({
    identitySchemas: byName(resources, ({ identity }) => wireIdentitySchema(identity.schema)),
  }));

  router.on("GetFunctions", () => ({}));

  router.on("StopProvider", () => {
    core.stop();
    return {};
  });

  router.on("ValidateProviderConfig", (request, call) => validate(provider, request, call));

  router.on("ValidateDataResourceConfig", (request, call) =>
    validate(find(dataSources, request.typeName), request, call),
  );

  router.on("ValidateEphemeralResourceConfig", (request, call) =>
    validate(find(ephemeralResources, request.typeName), request, call),
  );

  router.on("ConfigureProvider", async (request, call) => {
    log("debug", "Configuring", { host_version: request.terraformVersion });
    await core.configure(configFromWire(provider, request.config), call);
    return {};
  });

  router.on("ReadDataSource", async (request, call) => {
    const reader = find(dataSources, request.typeName);
    const { values, answer } = receive(reader, request.config);
    return { state: answer(await core.readDataSource(reader, orUnset(reader, values), call)) };
  });

  router.on("OpenEphemeralResource", async (request, call) => {
    const reader = find(ephemeralResources, request.typeName);
    const { values, answer } = receive(reader, request.config);
    const { result, lease } = await core.openEphemeral(reader, orUnset(reader, values), call);
    return { result: answer(result), ...(lease && { private: Buffer.from(lease) }) };
  });

  router.on("CloseEphemeralResource", async (request, call) => {
    await core.closeEphemeral(Buffer.from(request.private ?? []).toString(), call);
    return {};
  });

  serveResources(router);
  serveLists(router);
  serveActions(router);
  return router.methods;
}
