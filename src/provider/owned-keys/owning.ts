import type { Call, Resource } from "../../framework/definitions.js";
import type { Attribute, Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { missingKeysOf, type OwnedKeys } from "../../secrets/owned-keys.js";
import { causeOf, orMissing } from "../../stores/errors.js";
import { defineResource } from "../define.js";
import { readIntent } from "../lifecycle/intent.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import type { MovableSchema } from "../moves/schema.js";
import { connected, type Session } from "../session.js";
import { argumentOf, type KeyArguments, keySchema, ownedKeysIn, validateKeyArguments } from "./arguments.js";
import { holdAlone } from "./holders.js";
import { identityKeys, placementOf, withIdentityKeys } from "./identity.js";
import { parseImportId } from "./import.js";
import { keysIncomplete, keysUnknown, warnOfCaveat, warnOfMissingKeys } from "./messages.js";
import { planOtherKeys } from "./replacement.js";
import { seeingKeys } from "./view.js";

type OwningSchema = MovableSchema & {
  key: Attribute<string, "optional">;
  keys: Attribute<Record<string, string>, "optional">;
};

/** Keys that are not known yet are planned as this empty set, which clashes with no others. */
const noKeys: OwnedKeys = { type: "json", fields: {} };

/** The resource gains `key` or `keys`. Once that is set, all that it does goes through the view of those keys. */
export function owningKeys(kind: ResourceKind, untyped: Resource<Session>): Resource<Session> {
  // The cast is sound because the resource has the movable schema, and passes on the attributes that it does not know.
  const resource = untyped as unknown as Resource<Session, OwningSchema>;
  const { name: nameAttribute, ...others } = resource.schema;

  function ownedIn(values: Pending<KeyArguments>): OwnedKeys | undefined {
    const owned = ownedKeysIn(kind, values);
    return owned === unknown ? noKeys : owned;
  }
  const seenBy = (values: Pending<KeyArguments>, call: Call & Session) => seeingKeys(ownedIn(values), call);

  /** Generated configuration gives an owner of keys an empty `metadata`, which must not erase the map's metadata. */
  const withoutMetadata = <Values extends Pending<KeyArguments>>(config: Values): Values =>
    ownedIn(config) ? { ...config, metadata: null } : config;

  function hold(config: Pending<KeyArguments & { name: string }>, { connection }: Session): void {
    // A move under ignore_changes has no name at all, which its own plan refuses.
    if (connection && typeof config.name === "string") holdAlone(config.name, ownedIn(config), connection);
  }

  return defineResource<OwningSchema>({
    ...resource,
    schema: { name: nameAttribute, ...keySchema(kind), ...others },

    identity: {
      schema: { ...resource.identity.schema, keys: identityKeys },
      of(state, session) {
        const identity = resource.identity.of(state, session);
        return identity && { ...identity, keys: placementOf(ownedIn(state)) };
      },
      importId: async (identity, call) =>
        withIdentityKeys(await resource.identity.importId(identity, call), identity.keys),
    },

    validate(config, report) {
      resource.validate?.(config, report);
      validateKeyArguments(kind, config, report);
    },

    async refresh(stored, call) {
      const refreshed = await resource.refresh(stored, seenBy(stored.state, call));
      const missing = missingKeysOf(refreshed?.state.id ?? "");
      if (missing.length > 0) warnOfMissingKeys(stored.state.name, missing, call.report);
      return refreshed;
    },

    planCreate(config, predecessor, call) {
      // A replacement was planned as an update first, and that plan has claimed its keys already.
      if (!readIntent(predecessor)) hold(config, call);
      return resource.planCreate(withoutMetadata(config), predecessor, seenBy(config, call));
    },

    planUpdate(config, stored, call) {
      const [had, wants] = [ownedIn(stored.state), ownedIn(config)];
      if (wants === noKeys) throw keysUnknown(stored.state.name ?? "", argumentOf(kind));
      hold(config, call);
      return stored.state.moved_from || placementOf(had) === placementOf(wants)
        ? resource.planUpdate(withoutMetadata(config), stored, seeingKeys(wants, call))
        : planOtherKeys(kind, { had, wants }, config, stored, call);
    },

    planDestroy: (stored, call) => resource.planDestroy?.(stored, seenBy(stored.state, call)) ?? {},
    delete: (stored, call) => resource.delete(stored, seenBy(stored.state, call)),

    async create(change, whole) {
      const { name, on_exists } = change.config;
      const call = seenBy(change.config, whole);
      const mayAdopt = call.ownedKeys && on_exists === "adopt";
      if (mayAdopt) requireAllKeys(name, (await orMissing(connected(call).store.read(name)))?.id);
      const applied = await resource.create({ ...change, config: withoutMetadata(change.config) }, call);
      if (mayAdopt) await keepId(name, applied.computed.id, call);
      return applied;
    },

    async update(change, stored, whole) {
      const call = seenBy(change.config, whole);
      const applied = await resource.update({ ...change, config: withoutMetadata(change.config) }, stored, call);
      const keptId = stored.state.moved_from ? applied.computed.id : change.planned.id;
      if (keptId !== unknown) await keepId(change.config.name, keptId, call);
      return applied;
    },

    async import(id, call) {
      const { name, keyArguments } = await parseImportId(kind, id, connected(call).store);
      const imported = await resource.import(name, seenBy({ ...keyArguments, type: "value" }, call));
      requireAllKeys(name, imported.computed.id);
      return { ...imported, computed: { ...imported.computed, ...keyArguments } };
    },
  });
}

function requireAllKeys(name: string, id: string | null | undefined): void {
  const missing = missingKeysOf(id ?? "");
  if (missing.length > 0) throw keysIncomplete(name, missing);
}

/**
 * Keys that were taken over have no record of the version in which they first appeared, so one is written now. A
 * failure is only a warning, since the resource is in place.
 */
async function keepId(name: string, id: string | null | undefined, call: Call & Session): Promise<void> {
  if (!id) return;
  await connected(call)
    .store.keepId?.({ id, name })
    .catch((error: unknown) => {
      warnOfCaveat(
        "The id of the keys will move when their version is pruned, because it could not be recorded. " +
          `${causeOf(error)}`,
        call.report,
      );
    });
}
