import * as v from "valibot";
import { withLeadingSlash } from "../../secrets/credential.js";
import { quoted } from "../../secrets/text.js";
import { type Grant, operations, type Permission, type Permissions } from "../abilities.js";
import { hasCode, orMissing, StoreError } from "../errors.js";
import type { CredhubClient } from "./client.js";
import { absentOrForbidden } from "./failures.js";
import { isUuid } from "./versions.js";

const route = "/api/v2/permissions";
const entry = v.object({
  uuid: v.string(),
  path: v.string(),
  actor: v.string(),
  operations: v.array(v.picklist(operations)),
});
// With enforcement off, the server answers an unknown id with 200 and null fields.
const entryOrBlank = v.union([entry, v.object({ path: v.nullish(v.null()) })]);

const toPermission = ({ uuid, ...grant }: v.InferOutput<typeof entry>): Permission => ({ id: uuid, ...grant });
const bodyOf = ({ path, actor, operations }: Grant) => ({ path: withLeadingSlash(path), actor, operations });
const subjectOf = ({ path, actor }: Omit<Grant, "operations">) =>
  `The permission of ${quoted(actor)} on ${quoted(path)}`;

function byId(id: string) {
  if (!isUuid(id)) throw new StoreError("refused", 'A permission\'s id is a UUID. "credhub get-permission" shows it.');
  return { path: `${route}/${id}`, subject: `The permission ${quoted(id)}` };
}

const mayNotChange = (subject: string) =>
  new StoreError(
    "forbidden",
    `${subject} could not be changed. Grant this identity "read_acl" and "write_acl" on that path.`,
  );

/** A grant covers `path` if it is on that very path, or on the wildcard of any folder above it. */
function pathsCovering(path: string): Set<string> {
  const full = withLeadingSlash(path);
  return new Set([full, ...[...full.matchAll(/\//g)].map(({ index }) => `${full.slice(0, index)}/*`)]);
}

export function credhubPermissions(client: CredhubClient): Permissions {
  async function read(id: string, path?: string): Promise<Permission> {
    const { subject } = byId(id);
    const found = await orMissing(client.json(entryOrBlank, byId(id)));
    if (found && "uuid" in found) return toPermission(found);
    if (found || path === undefined || (await mayReadAcl(path))) throw absentOrForbidden(subject);
    throw new StoreError(
      "forbidden",
      `${subject} may still be in force, but this identity may not read it. ` +
        `Grant it "read_acl" on ${quoted(path)}. ` +
        "If you know that the permission is gone, remove the resource from state.",
    );
  }

  /** The entry that gives us `read_acl` is itself readable by us, so finding none proves that there is none. */
  async function mayReadAcl(path: string): Promise<boolean> {
    const { actor } = await client.identity();
    for (const covering of pathsCovering(path)) {
      if ((await find({ path: covering, actor }))?.operations.includes("read_acl")) return true;
    }
    return false;
  }

  /** A permission that we cannot read could never be refreshed, so it is taken back. */
  async function confirmed(created: Permission): Promise<Permission> {
    if (await orMissing(read(created.id))) return created;
    await client.send({ ...byId(created.id), method: "DELETE" });
    throw new StoreError(
      "forbidden",
      `${subjectOf(created)} was not kept, because this identity may write it but not read it. ` +
        'Grant it "read_acl" on that path.',
    );
  }

  async function find(grant: Omit<Grant, "operations">) {
    const query = { path: withLeadingSlash(grant.path), actor: grant.actor };
    return (await orMissing(client.json(entry, { path: route, query, subject: subjectOf(grant) }))) ?? undefined;
  }

  return {
    read,

    async create(grant) {
      const subject = subjectOf(grant);
      const existing = await find(grant);
      if (existing)
        throw new StoreError("conflict", `${subject} already exists. Import it by its id, ${existing.uuid}.`);
      try {
        const call = { method: "POST", path: route, body: bodyOf(grant), subject, readBack: () => find(grant) };
        return await confirmed(toPermission(await client.json(entry, call)));
      } catch (error) {
        throw hasCode(error, "not_found") ? mayNotChange(subject) : error;
      }
    },

    async update(permission) {
      const updated = await orMissing(
        client.json(entry, { ...byId(permission.id), method: "PUT", body: bodyOf(permission) }),
      );
      if (!updated) throw mayNotChange(subjectOf(permission));
      return toPermission(updated);
    },

    async delete(id, path) {
      const deleted = await orMissing(client.send({ ...byId(id), method: "DELETE" }));
      if (!deleted && (await orMissing(read(id, path)))) throw mayNotChange(byId(id).subject);
    },
  };
}
