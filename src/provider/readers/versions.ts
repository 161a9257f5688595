import { attribute } from "../../framework/schema.js";
import { defineReader } from "../define.js";
import { claim } from "../lifecycle/claims.js";
import { connected } from "../session.js";
import { requireValidName } from "./choose.js";

export const versionsDataSource = defineReader({
  name: "credhub_versions",
  description: "Lists a secret's versions, newest first, without their values.",
  schema: {
    name: attribute.string("The secret's full name.").required(),
    limit: attribute.integer("How many versions to list at most. Default: all.", { min: 1, max: 2 ** 31 - 1 }),
    ids: attribute.stringList("The versions' ids, each usable as `cred_id`.").computed(),
    versions: attribute.objectList(
      "Each version's `id`, `version_created_at` and `status`: `current`, " +
        "`previous`, `transitional` (CredHub), `deleted` or `destroyed` (Vault).",
      { id: attribute.string(""), version_created_at: attribute.string(""), status: attribute.string("") },
    ),
  },

  async read({ name, limit }, call) {
    const { store } = connected(call);
    requireValidName(name, store);
    claim(name, "isReadByDataSource", call);
    const history = await store.history(name, limit ?? undefined);
    return {
      ids: history.map(({ id }) => id),
      versions: history.map(({ id, createdAt, status }) => ({ id, version_created_at: createdAt, status })),
    };
  },
});
