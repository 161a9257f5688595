import type { Resource } from "../../framework/definitions.js";
import type { Schema } from "../../framework/schema.js";
import { defineResource } from "../define.js";
import { requireValidName } from "../reading/choose.js";
import { connected, type Session } from "../session.js";
import { create, destroy, requireType, update } from "./apply.js";
import { attributesOf } from "./attributes.js";
import type { Family } from "./family.js";
import { deletesOnDestroy } from "./ownership.js";
import { plan } from "./plan.js";
import { refresh } from "./refresh.js";
import { type ManagedSchema, managedSchema } from "./schema.js";

export function managedSecret<S extends Schema>(typed: Family<S>): Resource<Session> {
  // Sound because the life cycle only hands it values of the combined schema below.
  const family = typed as unknown as Family;
  const { name: nameAttribute, ...shared } = managedSchema;

  return defineResource<ManagedSchema>({
    name: family.name,
    description: `${family.description} Import it by the secret's name.`,
    schema: { name: nameAttribute, ...family.schema, ...shared, ...family.schema },

    validate(config, report) {
      family.validate?.(config, report);
      if (config.on_destroy === "delete" && (config.on_exists === "adopt" || config.on_exists === "overwrite")) {
        report.warn(
          "This resource may delete a secret that it did not create",
          "If a replacement under create_before_destroy is interrupted, a later run destroys the old resource and deletes the secret that the new one holds. Remove on_destroy to retain the secret.",
          ["on_destroy"],
        );
      }
    },

    refresh: (stored, call) => refresh(family, stored, call),
    planCreate: (config, _predecessor, call) => plan(family, config, null, call),
    planUpdate: (config, stored, call) => plan(family, config, stored, call),
    planDestroy({ state }, { connection }) {
      if (deletesOnDestroy(state)) connection?.ownership.plan("delete", state.name);
      return {};
    },
    create: ({ config }, call) => create(family, config, call),
    update: (change, stored, call) => update(family, change, stored, call),
    delete: destroy,

    async import(name, call) {
      const { store } = connected(call);
      requireValidName(name, store);
      const version = await store.read(name);
      if (family.generated) requireType(family.type({}), version);
      const computed = attributesOf(family, version, { rotate_interval: null }, call);
      return {
        computed: {
          ...computed,
          ...(await family.importedArguments?.(version, store)),
          name,
          rotation_reason: "imported",
        },
        notes: { written: version.id, imported: true },
      };
    },
  });
}
