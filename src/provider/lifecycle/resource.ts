import * as v from "valibot";
import type { Resource, Stored } from "../../framework/definitions.js";
import type { Pending, Schema } from "../../framework/schema.js";
import { defineResource } from "../define.js";
import { identityOf } from "../discovery/identity.js";
import { validateCompleteness } from "../discovery/imported-arguments.js";
import { unfinishedMove } from "../moves/messages.js";
import { type MovableSchema, moved_from } from "../moves/schema.js";
import type { Session } from "../session.js";
import { create } from "./apply.js";
import { destroy } from "./destroy.js";
import { keySchema, ownedKeysIn, validateKeyArguments } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { loginsToCome, refreshLogins, withAppliedLogins, withImpliedStaging, withPlannedLogins } from "./logins.js";
import { readNotes } from "./notes.js";
import { planCreate, planDestroy, planUpdate } from "./plan.js";
import { importSecret, refresh } from "./refresh.js";
import { type Managed, type ManagedConfig, managedSchema } from "./schema.js";
import { inSigningOrder, noteRefresh } from "./signers.js";
import { update } from "./update.js";

export interface SecretResource extends Resource<Session> {
  kind: ResourceKind;
}

/** The plan of a move leaves these notes, by which the plan of a replacement can tell that it would drop the value. */
const moveNotes = { isMoving: true } as const;
const moveNotesSchema = v.object({ isMoving: v.literal(true) });

/** Hosts compare the bytes of the notes, so an apply and a refresh both parse them, which puts them in one order. */
const inOneOrder = <Result extends { notes?: unknown }>(result: Result) => ({
  ...result,
  notes: readNotes(result.notes),
});

/** The kind's attributes come first in the reference page, and win where both have the same name. */
function schemaOf(kind: ResourceKind): Schema {
  if (kind.isPlaceholder) return kind.schema;
  const { name, ...shared } = managedSchema;
  return { name, ...keySchema(kind), ...kind.schema, ...shared, ...kind.schema, moved_from };
}

/**
 * Every resource that manages a secret gets the shared arguments and life cycle from here. From a `moved` block until
 * its apply, a resource that came from another provider has no name and no version, only `moved_from`.
 */
export function managedSecret<S extends Schema>(typed: ResourceKind<S>): SecretResource {
  // The cast is sound because the life cycle only hands the kind values of the combined schema.
  const kind = typed as unknown as ResourceKind;
  const schema = schemaOf(kind);

  /** Generated configuration gives an owner of keys an empty `metadata`, which must not erase the map's metadata. */
  const own = <Values extends Pending<ManagedConfig>>(config: Values): Values =>
    withImpliedStaging(ownedKeysIn(kind, config) ? { ...config, metadata: null } : config);
  const staged = (stored: Managed): Managed => ({ ...stored, state: withImpliedStaging(stored.state) });

  // A tainted resource is deleted without either of the plans that would have refused it.
  function requireMoved({ state }: Stored<MovableSchema>): void {
    if (state.moved_from) throw unfinishedMove();
  }

  const resource = defineResource<MovableSchema>({
    name: kind.name,
    description: `${kind.description} Import it by the secret's name.`,
    // The cast is sound because the life cycle takes each argument that a placeholder lacks for unset.
    schema: schema as MovableSchema,
    identity: identityOf(kind),

    validate(config, report) {
      validateCompleteness(kind, config, report);
      kind.validate?.(config, report);
      validateKeyArguments(kind, config, report);
    },

    async refresh(stored, call) {
      if (stored.state.moved_from) return stored;
      noteRefresh(stored.state, call);
      const found = await refresh(kind, staged(stored), call);
      if (!found) return null;
      const logins = await refreshLogins(kind, found.state, stored.state, call);
      return { ...inOneOrder(found), state: { ...found.state, staged: stored.state.staged, moved_from: null, logins } };
    },

    async planCreate(config, predecessor, call) {
      if (v.is(moveNotesSchema, predecessor)) throw unfinishedMove();
      const plan = await planCreate(kind, own(config), predecessor, call);
      return { ...plan, computed: { ...plan.computed, logins: loginsToCome(config), moved_from: null } };
    },

    async planUpdate(config, stored, call) {
      const origin = stored.state.moved_from;
      if (!origin) {
        const plan = await planUpdate(kind, own(config), staged(stored), call);
        return withPlannedLogins(kind, plan, config, stored, call);
      }
      const { planMove } = await import("../moves/move.js");
      return {
        computed: { ...(await planMove({ kind, origin }, schema, own(config), call)), logins: loginsToCome(config) },
        notes: moveNotes,
      };
    },

    planDestroy(stored, call) {
      requireMoved(stored);
      return planDestroy(kind, staged(stored), call);
    },

    async create({ config }, call) {
      const applied = await inSigningOrder(config, {}, call, () => create(kind, own(config), call));
      return withAppliedLogins(kind, inOneOrder(applied), config, undefined, call);
    },

    async update({ config }, stored, call) {
      const origin = stored.state.moved_from;
      const updating = () => update(kind, own(config), staged(stored), call);
      const applied = origin
        ? await (await import("../moves/move.js")).applyMove({ kind, origin }, own(config), call)
        : await inSigningOrder(config, readNotes(stored.notes), call, updating);
      return withAppliedLogins(kind, inOneOrder(applied), config, stored, call);
    },

    async delete(stored, call) {
      requireMoved(stored);
      await destroy(kind, staged(stored), call);
    },

    import: (id, call) => importSecret(kind, id, call),

    ...(!kind.isPlaceholder && {
      async move(source) {
        const { readOrigin } = await import("../moves/origins.js");
        return { moved_from: readOrigin(source, kind) };
      },
    }),
  });
  return { ...resource, kind };
}
