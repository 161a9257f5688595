import * as v from "valibot";
import type { Call } from "../../framework/definitions.js";
import { attribute } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { readDelivery, undeliveredSince } from "../../managed/advisory.js";
import { placeOfId } from "../../managed/reading.js";
import { keysMeantBy, splitKeysFromName } from "../../managed/requests.js";
import { isUpToDate } from "../../managed/snapshot.js";
import { promoteVersion } from "../../rotation/promote.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { parseOwnedId } from "../../secrets/owned-keys.js";
import { defineResource } from "../define.js";
import { nextRevision, refreshedRevision } from "../lifecycle/delivery.js";
import { identityKeys, invalidImportId, placementOf, withIdentityKeys } from "../lifecycle/keys.js";
import { noteApplied, notePlanned } from "../lifecycle/signers.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session, secretAt } from "../session.js";
import { describeVersion, versionSchema } from "../version-attributes.js";

const unknownUntilApply = { name: unknown, id: unknown, fingerprint: unknown, revision: unknown } as const;

/** Refresh leaves these notes if a consumer of the version has failed, which may be one that follows the promotion. */
const undelivered = { isUndelivered: true } as const;
const undeliveredSchema = v.object({ isUndelivered: v.literal(true) });

function describe(published: SecretVersion, session: Session) {
  const { id, fingerprint, revision } = describeVersion(published, connected(session).fingerprint);
  return { name: published.name, id, fingerprint, revision };
}

const ownedIn = (id: string) => parseOwnedId(id)?.owned;

async function promote(id: string, call: Call & Session) {
  const { store, ledger, deliveries } = connected(call);
  const secret = secretAt(await placeOfId(store, id), call);
  const promoting = ledger.inTurn(secret.name, () => promoteVersion(secret, id));
  const published = await promoting.finally(() => noteApplied(secret.place, call));
  deliveries.expectCopy(id, published.id);
  return { computed: describe(published, call) };
}

export const promotionResource = defineResource({
  name: "credhub_promotion",
  description:
    "Publishes a staged version under its secret's real name. " +
    "Give it `depends_on` for every consumer that must have the value first. " +
    "Destroying it changes nothing in the store. Import it by the secret's name.",
  schema: {
    cred_id: attribute.string("The `id` of a resource with `staged = true`.").required(),
    name: attribute
      .string("The secret's name. A block that refers to this waits until the secret is published.")
      .computed(),
    id: attribute.string("The id of the published version, usable as `cred_id`.").computed(),
    fingerprint: versionSchema.fingerprint,
    revision: versionSchema.revision,
  },

  identity: {
    schema: { name: attribute.string("The secret's full name.").required(), keys: identityKeys },
    of: ({ name, cred_id }, session) =>
      name ? { name: connected(session).store.rules.nameKey(name), keys: placementOf(ownedIn(cred_id)) } : null,
    importId: ({ name, keys }) => withIdentityKeys(String(name), keys),
  },

  async refresh({ state }, call) {
    const secret = secretAt({ name: state.name ?? "", owned: ownedIn(state.cred_id) }, call);
    const seen = await secret.look({ staged: true, held: state.cred_id });
    // A first version is pending again once its published copy is deleted, so the promotion must be done again.
    if (seen.pending?.id === state.cred_id) return null;
    // A rotation of a CA publishes certificates itself. Their resources follow it, and nothing is left to promote.
    if (seen.current?.type === "certificate" && seen.published && !seen.pending && !isUpToDate(seen, state.cred_id))
      return { state: { ...state, ...describe(seen.published, call), cred_id: seen.current.id } };
    const published = isUpToDate(seen, state.cred_id) && seen.published;
    if (!published) return { state };
    const fresh = describe(published, call);
    const revision = refreshedRevision(state, fresh);
    const hasFailed = undeliveredSince(await readDelivery(secret, seen), seen);
    return { state: { ...state, ...fresh, revision }, notes: hasFailed ? undelivered : undefined };
  },

  planCreate: async () => ({}),

  async planUpdate({ cred_id }, { state, notes }, call) {
    if (cred_id === state.cred_id)
      return v.is(undeliveredSchema, notes) ? { computed: { revision: nextRevision(state) } } : {};
    if (state.name) notePlanned({ name: state.name, owned: ownedIn(state.cred_id) }, call, { writes: true });
    return { computed: unknownUntilApply };
  },

  create: ({ config }, call) => promote(config.cred_id, call),
  update: ({ config }, _stored, call) => promote(config.cred_id, call),
  delete: async () => {},

  async import(id, call) {
    const { store } = connected(call);
    const { name, placement } = await splitKeysFromName(id, store);
    requireValidName(name, store);
    if (placement === null) throw invalidImportId(id, "KEY");
    const owned = placement && (await keysMeantBy(store, name, placement));
    const { published, stagedId, contents } = await secretAt({ name, owned }, call).look({ staged: true });
    if (!published) throw contents.absence;
    return { computed: { ...describe(published, call), cred_id: stagedId ?? published.id } };
  },
});
