import { configFromWire, identityToWire, toWire } from "./convert.js";
import { find, type Router } from "./router.js";

/** These calls come from `terraform query`. */
export function serveLists<Session>(router: Router<Session>): void {
  const { core } = router;
  const { listResources, resources } = core.provider;

  router.on("ValidateListResourceConfig", ({ typeName, config }, { report }) => {
    const lister = find(listResources, typeName);
    core.validate(lister, configFromWire(lister, config), report);
    return {};
  });

  router.onStream("ListResource", async ({ typeName, config, limit, includeResourceObject }, send) => {
    const { result: events = [], diagnostics } = await router.run("ListResource", async (call) => {
      const [lister, resource] = [find(listResources, typeName), find(resources, typeName)];
      const query = { config: configFromWire(lister, config), limit: Number(limit) };
      return (await core.list(lister, resource, query, call)).map(({ displayName, identity, state }) => ({
        displayName,
        identity: identityToWire(resource.identity, identity),
        resourceObject: includeResourceObject ? toWire(resource, state) : null,
      }));
    });
    // Terraform stops reading at its limit, so the diagnostics travel with the first result.
    const [first, ...others] = events;
    if (first || diagnostics.length > 0) send({ ...first, diagnostic: diagnostics });
    for (const event of others) send(event);
  });
}
