import type { Call, Resource } from "../../framework/definitions.js";
import { attribute } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { noValue, withPlaceholders } from "../../stores/placeholders.js";
import { defineResource } from "../define.js";
import { managedSecret } from "../lifecycle/resource.js";
import { type ManagedSchema, managedSchema } from "../lifecycle/schema.js";
import { connected, type Session } from "../session.js";

const { name, on_destroy, fingerprint, revision } = managedSchema;

const schema = {
  name,
  metadata: attribute
    .stringMap(
      "Metadata, saved in state as it is. If unset, the store's is kept. " +
        "CredHub keeps it with each version, so there the next apply copies a value that was written without it.",
    )
    .optionalComputed(),
  on_exists: attribute.string("If the name is taken at creation: `fail` (default), or `adopt` the secret as it is.", {
    oneOf: ["fail", "adopt"],
  }),
  on_destroy,
  filled: attribute.bool("Whether someone has supplied the value.").computed(),
  id: attribute
    .string("The version's id, usable as `cred_id`. Reading it fails until the placeholder is filled.")
    .computed(),
  fingerprint,
  revision,
};

// The life cycle sees a placeholder as a supplied value whose input is withheld, and so never writes a value for it.
const managed = managedSecret({
  name: "credhub_placeholder",
  description:
    "Owns a secret's name and metadata, while a person supplies the value. No stand-in value is ever readable.",
  schema: {},
  isGenerated: false,
  type: () => "json",
  checkPlan({ name }, { connection }) {
    if (name !== unknown) connection?.ledger.record(name, { writesNoValue: true });
  },
  observeValue: async () => ({ origin: "supplied", type: "json", hasInput: false, inputVersion: "unset" }),
  matches: async () => true,
  write: ({ name }, options, call) => connected(call).store.write(name, noValue, options),
});

function seeingPlaceholders(call: Call & Session): Call & Session {
  const { connection } = call;
  if (!connection) return call;
  const { read } = withPlaceholders({ ...connection.store, read: connection.readOnce });
  return { ...call, connection: { ...connection, store: withPlaceholders(connection.store), readOnce: read } };
}

/** The version has just been read or written, so reading it again takes no request. */
async function withFilled<Values extends { id?: string | null }>(values: Values, call: Call & Session) {
  const version = await withPlaceholders(connected(call).store).readVersion(values.id ?? "");
  return { ...values, filled: !version.isUnfilled };
}

// The cast is sound because the life cycle takes each argument that a placeholder lacks for unset.
const resource = managed as unknown as Resource<Session, ManagedSchema>;

export const placeholderResource = defineResource<ManagedSchema>({
  ...resource,
  // This cast is sound for the same reason as that of `resource`.
  schema: schema as unknown as ManagedSchema,
  identity: {
    ...resource.identity,
    importId: (identity, call) => resource.identity.importId(identity, seeingPlaceholders(call)),
  },
  async refresh(stored, call) {
    const refreshed = await resource.refresh(stored, seeingPlaceholders(call));
    return refreshed && { ...refreshed, state: await withFilled(refreshed.state, call) };
  },
  planCreate: (config, predecessor, call) => resource.planCreate(config, predecessor, seeingPlaceholders(call)),
  planUpdate: (config, stored, call) => resource.planUpdate(config, stored, seeingPlaceholders(call)),
  async create(change, call) {
    const applied = await resource.create(change, seeingPlaceholders(call));
    return { ...applied, computed: await withFilled(applied.computed, call) };
  },
  update: (change, stored, call) => resource.update(change, stored, seeingPlaceholders(call)),
  delete: (stored, call) => resource.delete(stored, seeingPlaceholders(call)),
  import: (id, call) => resource.import(id, seeingPlaceholders(call)),
});
