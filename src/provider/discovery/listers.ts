import type { Lister } from "../../framework/definitions.js";
import { attribute } from "../../framework/schema.js";
import { credentialTypes } from "../../secrets/credential.js";
import { defineLister } from "../define.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { checkNotEmpty } from "../readers/choose.js";
import type { Session } from "../session.js";

const schema = {
  path: attribute.string("Find the secrets below this path, at any depth.", { check: checkNotEmpty }).required(),
};

/** A secret is listed under the kind that generates its type, or else under the kind whose value is supplied. */
export function listersOf(kinds: ResourceKind[]): Lister<Session>[] {
  const generatedTypes = kinds.flatMap((kind) => (kind.isGenerated ? [kind.type({})] : []));
  return kinds.map((kind) => {
    const types = kind.isGenerated ? [kind.type({})] : credentialTypes.filter((type) => !generatedTypes.includes(type));
    return defineLister({
      name: kind.name,
      description:
        `Finds the secrets of type ${types.map((type) => `\`${type}\``).join(" or ")} below a path, ` +
        "for `terraform query`. No result holds a value.",
      schema,
      async list({ path }, limit, call) {
        const { findSecrets } = await import("./find.js");
        return findSecrets(kind, { path, limit, types }, call);
      },
    });
  });
}
