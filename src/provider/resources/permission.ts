import { attribute } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { operations, type Permissions } from "../../stores/abilities.js";
import { orMissing, StoreError } from "../../stores/errors.js";
import { defineResource } from "../define.js";
import { connected, type Session } from "../session.js";

function permissionsOf(session: Session): Permissions {
  const { permissions } = connected(session).store;
  if (permissions) return permissions;
  throw new StoreError(
    "unsupported",
    "credhub_permission is for CredHub only. " +
      "Vault grants access through policies: use vault_policy from hashicorp/vault.",
  );
}

const samePath = (a: string, b: string) => withLeadingSlash(a) === withLeadingSlash(b);

export const permissionResource = defineResource({
  name: "credhub_permission",
  description: "Grants an actor operations on a path in CredHub. Import it by its UUID.",
  schema: {
    path: attribute
      .string("A secret's name, or a prefix that ends in `/*`. Another path replaces the resource.")
      .required(),
    actor: attribute
      .string("`uaa-client:<id>`, `uaa-user:<id>` or `mtls-app:<id>`. Another actor replaces the resource.")
      .required(),
    operations: attribute
      .stringSet(`Any of: ${operations.join(", ")}. None implies another.`, { oneOf: operations })
      .required(),
    id: attribute.string("The permission's UUID.").computed(),
  },

  identity: {
    schema: { id: attribute.string("The permission's UUID.").required() },
    of: ({ id }) => ({ id }),
    importId: ({ id }) => String(id),
  },

  validate(config, report) {
    if (config.operations !== unknown && config.operations.length === 0) {
      report.error("Invalid operations", "List at least one operation, or remove the resource.", ["operations"]);
    }
  },

  async refresh({ state }, call) {
    const found = await orMissing(permissionsOf(call).read(state.id ?? "", state.path));
    return found && { state: { ...found, path: samePath(found.path, state.path) ? state.path : found.path } };
  },

  async planCreate(_config, _predecessor, call) {
    if (call.connection) permissionsOf(call);
    return {};
  },

  async planUpdate({ path, actor }, stored) {
    const keepsPath = path !== unknown && samePath(path, stored.state.path);
    return { replace: [...(keepsPath ? [] : ["path"]), ...(actor === stored.state.actor ? [] : ["actor"])] };
  },

  create: async ({ config }, call) => ({ computed: await permissionsOf(call).create(config) }),

  async update({ config }, { state }, call) {
    if (String(config.operations.toSorted()) !== String(state.operations.toSorted())) {
      await permissionsOf(call).update({ ...config, id: state.id ?? "" });
    }
    return { computed: {} };
  },

  delete: ({ state }, call) => permissionsOf(call).delete(state.id ?? "", state.path),
  import: async (id, call) => ({ computed: await permissionsOf(call).read(id) }),
});
