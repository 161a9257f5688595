import { DiagnosticError } from "../../framework/diagnostics.js";
import { attribute } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { quoted } from "../../secrets/text.js";
import { type Grant, operations, type Permissions } from "../../stores/abilities.js";
import { orMissing, StoreError } from "../../stores/errors.js";
import { defineResource } from "../define.js";
import { type Connection, connected, type Session } from "../session.js";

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

/** CredHub keeps one permission for each actor and path, whichever resource made it. */
type Subject = Pick<Grant, "path" | "actor">;

/** What the resources of one plan, or of one apply, do with one permission. */
interface Claims {
  isPlannedToStay?: boolean;
  isPlannedToGo?: boolean;
  isCreated?: boolean;
  deletion?: Promise<unknown>;
}

const claimsByRun = new WeakMap<Connection, Map<string, Claims>>();

function claimsOn({ path, actor }: Subject, { connection }: Session): Claims {
  if (!connection) return {};
  const all = claimsByRun.get(connection) ?? new Map<string, Claims>();
  const key = JSON.stringify([withLeadingSlash(path), actor]);
  const claims = all.get(key) ?? {};
  claimsByRun.set(connection, all.set(key, claims));
  return claims;
}

const stillWanted = ({ path, actor }: Subject) =>
  new DiagnosticError(
    "Another resource needs this permission",
    `One resource would revoke the permission of ${quoted(actor)} on ${quoted(path)}, and another grants it. ` +
      "CredHub keeps only one, so the actor could be left with none. " +
      "Add a moved block from the old address to the new one. With count, use for_each instead, and move each instance.",
  );

/** Hosts plan resources in any order, so a clash is thrown by whichever claim comes second. */
function claim(subject: Subject, planned: "isPlannedToStay" | "isPlannedToGo", session: Session): void {
  const claims = claimsOn(subject, session);
  claims[planned] = true;
  if (claims.isPlannedToStay && claims.isPlannedToGo) throw stillWanted(subject);
}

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

  async planCreate({ path, actor }, _predecessor, call) {
    if (call.connection) permissionsOf(call);
    if (path !== unknown && actor !== unknown) claim({ path, actor }, "isPlannedToStay", call);
    return {};
  },

  async planUpdate({ path, actor }, { state }, call) {
    const keepsPath = path !== unknown && samePath(path, state.path);
    const replace = [...(keepsPath ? [] : ["path"]), ...(actor === state.actor ? [] : ["actor"])];
    claim(state, replace.length > 0 ? "isPlannedToGo" : "isPlannedToStay", call);
    return { replace };
  },

  planDestroy({ state }, call) {
    claim(state, "isPlannedToGo", call);
    return {};
  },

  // A plan cannot see a clash while an actor or a path is unknown, so create and delete look out for each other too.
  async create({ config }, call) {
    const claims = claimsOn(config, call);
    claims.isCreated = true;
    await Promise.allSettled([claims.deletion]);
    return { computed: await permissionsOf(call).create(config) };
  },

  async update({ config }, { state }, call) {
    if (String(config.operations.toSorted()) !== String(state.operations.toSorted())) {
      await permissionsOf(call).update({ ...config, id: state.id ?? "" });
    }
    return { computed: {} };
  },

  async delete({ state }, call) {
    const claims = claimsOn(state, call);
    if (claims.isCreated) throw stillWanted(state);
    claims.deletion = permissionsOf(call).delete(state.id ?? "", state.path);
    await claims.deletion;
  },

  import: async (id, call) => ({ computed: await permissionsOf(call).read(id) }),
});
