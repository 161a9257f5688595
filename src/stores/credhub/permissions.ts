import * as v from "valibot";
import { withLeadingSlash } from "../../secrets/credential.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, orMissing, StoreError } from "../errors.js";
import { type Grant, operations, type Permission, type Permissions } from "../store.js";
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
const subjectOf = ({ path, actor }: Grant) => `The permission of ${quoted(actor)} on ${quoted(path)}`;

function byId(id: string) {
  if (!isUuid(id)) throw new StoreError("refused", 'A permission\'s id is a UUID. "credhub get-permission" shows it.');
  return { path: `${route}/${id}`, subject: `The permission ${quoted(id)}` };
}

const mayNotChange = (subject: string) =>
  new StoreError(
    "forbidden",
    `${subject} could not be changed. Grant this identity "read_acl" and "write_acl" on that path.`,
  );

export function credhubPermissions(client: CredhubClient): Permissions {
  async function read(id: string): Promise<Permission> {
    const found = await client.json(entryOrBlank, byId(id));
    if (!("uuid" in found)) throw absentOrForbidden(byId(id).subject);
    return toPermission(found);
  }

  async function find(grant: Grant) {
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
        return toPermission(await client.json(entry, call));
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

    async delete(id) {
      const deleted = await orMissing(client.send({ ...byId(id), method: "DELETE" }));
      if (!deleted && (await orMissing(read(id)))) throw mayNotChange(byId(id).subject);
    },
  };
}
