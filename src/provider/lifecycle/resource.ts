import type { Resource } from "../../framework/definitions.js";
import type { Schema } from "../../framework/schema.js";
import { defineResource } from "../define.js";
import { secretIdentity } from "../discovery/identity.js";
import { validateCompleteness } from "../discovery/imported-arguments.js";
import type { Session } from "../session.js";
import { create, destroy, update } from "./apply.js";
import { importSecret } from "./import.js";
import type { ResourceKind } from "./kind.js";
import { planCreate, planDestroy, planUpdate } from "./plan.js";
import { refresh } from "./refresh.js";
import { type ManagedSchema, managedSchema } from "./schema.js";
import { viewedBy } from "./view.js";

export interface SecretResource extends Resource<Session> {
  kind: ResourceKind;
}

/** Every resource that manages one secret gets the shared arguments and life cycle from here. */
export function managedSecret<S extends Schema>(typed: ResourceKind<S>): SecretResource {
  // The cast is sound because the life cycle only hands the kind values of the combined schema below.
  const kind = typed as unknown as ResourceKind;
  const { name: nameAttribute, ...shared } = managedSchema;

  const resource = defineResource<ManagedSchema>({
    name: kind.name,
    description: `${kind.description} Import it by the secret's name.`,
    // The kind's attributes come first in the reference page, and win where both have the same name.
    schema: { name: nameAttribute, ...kind.schema, ...shared, ...kind.schema },
    identity: secretIdentity,
    validate(config, report) {
      validateCompleteness(kind, config, report);
      kind.validate?.(config, report);
    },
    refresh: (stored, call) => refresh(kind, stored, viewedBy(stored.state, call)),
    planCreate: (config, predecessor, call) => planCreate(kind, config, predecessor, call),
    planUpdate: (config, stored, call) => planUpdate(kind, config, stored, call),
    planDestroy,
    create: ({ config }, call) => create(kind, config, viewedBy(config, call)),
    update: ({ config }, stored, call) => update(kind, config, stored, call),
    delete: (stored, call) => destroy(stored, viewedBy(stored.state, call)),
    import: (name, call) => importSecret(kind, name, call),
  });
  return { ...resource, kind };
}
