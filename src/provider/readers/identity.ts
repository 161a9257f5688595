import { attribute } from "../../framework/schema.js";
import { defineReader } from "../define.js";
import { connected } from "../session.js";

export const identityDataSource = defineReader({
  name: "credhub_identity",
  description: "Tells who the store takes the provider for.",
  schema: {
    store: attribute.string("`credhub` or `vault`.").computed(),
    address: attribute.string("The server's address.").computed(),
    method: attribute.string("How the provider logged in, such as `client_credentials` or `approle`.").computed(),
    actor: attribute
      .string(
        "On CredHub, the actor that permissions name. " +
          "On Vault, the token's display name, or empty if the token may not look itself up.",
      )
      .computed(),
    policies: attribute.stringList("The token's policies on Vault. Empty on CredHub.").computed(),
  },

  async read(_config, call) {
    const { store } = connected(call);
    return { store: store.server.product, ...(await store.server.identity()) };
  },
});
