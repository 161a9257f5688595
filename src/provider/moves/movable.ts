import * as v from "valibot";
import type { Resource } from "../../framework/definitions.js";
import { defineResource } from "../define.js";
import type { SecretResource } from "../lifecycle/resource.js";
import type { Session } from "../session.js";
import { unfinishedMove } from "./messages.js";
import { type MovableSchema, moved_from } from "./schema.js";

/** The plan of a move leaves these notes, by which the plan of a replacement can tell that it would drop the value. */
const moveNotes = { isMoving: true } as const;
const moveNotesSchema = v.object({ isMoving: v.literal(true) });

/**
 * A `moved` block can bring another provider's resource to a movable one. From the move until its apply the resource
 * has no name and no version, only `moved_from`, and the shared life cycle never sees it.
 */
export function movable({ kind, ...untyped }: SecretResource): Resource<Session> {
  // The cast is sound because the resource has the managed schema, and passes on the attributes that it does not know.
  const resource = untyped as unknown as Resource<Session, MovableSchema>;

  return defineResource<MovableSchema>({
    ...resource,
    schema: { ...resource.schema, moved_from },
    identity: {
      ...resource.identity,
      of: (state, session) => (state.moved_from ? null : resource.identity.of(state, session)),
    },

    async move(source) {
      const { readOrigin } = await import("./origins.js");
      return { moved_from: readOrigin(source, kind) };
    },

    refresh: async (stored, call) => (stored.state.moved_from ? stored : resource.refresh(stored, call)),

    async planCreate(config, predecessor, call) {
      if (v.is(moveNotesSchema, predecessor)) throw unfinishedMove();
      const plan = await resource.planCreate(config, predecessor, call);
      return { ...plan, computed: { ...plan.computed, moved_from: null } };
    },

    async planUpdate(config, stored, call) {
      const origin = stored.state.moved_from;
      if (!origin) return resource.planUpdate(config, stored, call);
      const { planMove } = await import("./plan.js");
      return { computed: await planMove({ kind, origin }, resource.schema, config, call), notes: moveNotes };
    },

    async update(change, stored, call) {
      const origin = stored.state.moved_from;
      if (!origin) return resource.update(change, stored, call);
      const { applyMove } = await import("./apply.js");
      return applyMove({ kind, origin }, change.config, call);
    },

    planDestroy(stored, call) {
      if (stored.state.moved_from) throw unfinishedMove();
      return resource.planDestroy?.(stored, call) ?? {};
    },

    // A tainted resource is deleted without either of the plans that would have refused it.
    async delete(stored, call) {
      if (stored.state.moved_from) throw unfinishedMove();
      await resource.delete(stored, call);
    },
  });
}
