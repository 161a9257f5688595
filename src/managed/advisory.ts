import * as v from "valibot";
import { type OwnedKeys, spellImportId, wholeIdOf } from "../secrets/owned-keys.js";
import { deliveryKey, resourceKey } from "../secrets/records.js";
import { deliveryNameOf, keysRecordNameOf } from "../secrets/reserved-names.js";
import { quoted, timestamp } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { orMissing } from "../stores/errors.js";
import { updateKeys } from "./keys/merge.js";
import { findOwner, withOwner } from "./keys/owners.js";
import { deliverySchema, readVisibleRecord, resourceSchema, type SecretRecord, updateRecord } from "./record.js";
import type { ManagedSecret } from "./secret.js";
import type { Snapshot } from "./snapshot.js";
import { digestOfId } from "./stages.js";

// A resource leaves two things in the store for commands and for later runs: its settings, and how far the delivery of
// its secret has got. They are advisory: they inform, and no value is lost with them. Every refresh looks at the
// delivery, so each kind of secret keeps them where a refresh reads anyway.

export type Advisory = Pick<SecretRecord, "resource" | "delivery">;
type Section = keyof Advisory;

/** A place in the store for one section. Nothing is written if it holds that already, and undefined removes it. */
interface Home<S extends Section> {
  read(seen: Snapshot): Promise<Advisory[S]>;
  write(value: Advisory[S]): Promise<void>;
}

const metadataKeys = { resource: resourceKey, delivery: deliveryKey };
const metadataSchemas: { [S in Section]: v.GenericSchema<unknown, Advisory[S]> } = {
  resource: resourceSchema,
  delivery: deliverySchema,
};

function inMetadata<S extends Section>({ store, name }: ManagedSecret, section: S): Home<S> {
  const key = metadataKeys[section];
  return {
    async read({ published }) {
      const schema: v.GenericSchema<unknown, Advisory[S]> = metadataSchemas[section];
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), published?.marks?.[key]);
      return parsed.success ? parsed.output : undefined;
    },
    async write(value) {
      const [current, text] = [await orMissing(store.readOnce(name, { afresh: true })), JSON.stringify(value)];
      if (current && current.marks?.[key] !== text) await store.mark?.(current, { [key]: text });
    },
  };
}

function inSibling<S extends Section>({ store }: ManagedSecret, name: string, section: S): Home<S> {
  return {
    read: async () => (await readVisibleRecord(store, name)).record?.[section],
    async write(value) {
      if (!store.rules.nameFault(name)) await updateRecord(store, name, (record) => ({ ...record, [section]: value }));
    },
  };
}

function inOwnersEntry({ store, name }: ManagedSecret, owned: OwnedKeys): Home<"delivery"> {
  return {
    async read() {
      const { record } = await readVisibleRecord(store, keysRecordNameOf(name));
      return record?.keys && findOwner(record.keys.owners, owned)?.delivery;
    },
    async write(delivery) {
      if (store.rules.nameFault(keysRecordNameOf(name))) return;
      await updateKeys(store, name, (record) => ({ ...record, owners: withOwner(record.owners, owned, { delivery }) }));
    },
  };
}

/** A plain secret needs no sibling if the store's metadata can change without a version. */
const usesMetadata = ({ store, owned }: ManagedSecret, isStaged: boolean) =>
  store.mark !== undefined && !owned && !isStaged;

function homeOf<S extends Section>(secret: ManagedSecret, isStaged: boolean, section: S): Home<S> {
  return usesMetadata(secret, isStaged) ? inMetadata(secret, section) : inSibling(secret, secret.recordName, section);
}

const homeOfDelivery = (secret: ManagedSecret, isStaged: boolean) =>
  secret.owned && !isStaged ? inOwnersEntry(secret, secret.owned) : homeOf(secret, isStaged, "delivery");

const recordedDelivery = (secret: ManagedSecret, seen: Snapshot) => homeOfDelivery(secret, seen.isStaged).read(seen);

/**
 * On any other store, the refresh of a plain secret does not read its record. So its mark is also a sibling of its own,
 * and one search finds all of those.
 */
function siblingForMark(secret: ManagedSecret, isStaged: boolean) {
  const name = deliveryNameOf(secret.name);
  return secret.store.mark || secret.owned || isStaged ? undefined : { name, ...inSibling(secret, name, "delivery") };
}

/** Reads only what a refresh needs. */
export async function readDelivery(secret: ManagedSecret, seen: Snapshot): Promise<Advisory> {
  const sibling = siblingForMark(secret, seen.isStaged);
  if (!sibling) return { delivery: await recordedDelivery(secret, seen) };
  const found = await secret.store.namesEndingIn?.(deliveryNameOf(""));
  const mayExist = found?.has(secret.store.rules.nameKey(sibling.name)) ?? true;
  return { delivery: mayExist ? await sibling.read(seen) : undefined };
}

const markIn = ({ delivery }: Advisory) => (delivery && "version" in delivery ? delivery : undefined);

/** Replaces the sections that `change` names. */
export async function saveAdvisory(secret: ManagedSecret, isStaged: boolean, change: Advisory): Promise<void> {
  const { resource, delivery } = change;
  if ("resource" in change) await homeOf(secret, isStaged, "resource").write(resource);
  if (!("delivery" in change)) return;
  await siblingForMark(secret, isStaged)?.write(markIn(change));
  await homeOfDelivery(secret, isStaged).write(delivery);
}

/** An earlier apply has handed the secret to an ephemeral resource. */
export const hasConsumers = async (secret: ManagedSecret, seen: Snapshot) =>
  (await recordedDelivery(secret, seen)) !== undefined;

const readSettings = (secret: ManagedSecret, seen: Snapshot) => homeOf(secret, seen.isStaged, "resource").read(seen);

export async function readAdvisory(secret: ManagedSecret, seen: Snapshot): Promise<Advisory> {
  return { resource: await readSettings(secret, seen), delivery: await recordedDelivery(secret, seen) };
}

/** A write can take these entries of metadata along, which spares `saveAdvisory` its request. */
export function marksFor(secret: ManagedSecret, isStaged: boolean, change: Advisory) {
  if (!usesMetadata(secret, isStaged)) return undefined;
  const sections = (["resource", "delivery"] as const).filter((section) => section in change);
  return Object.fromEntries(sections.map((section) => [metadataKeys[section], JSON.stringify(change[section])]));
}

export const deliveryOf = (id: string) => ({ version: digestOfId(wholeIdOf(id)), since: timestamp(Date.now()) });

/** Gives the time since which consumers may have lacked the current version, if they do. */
export function undeliveredSince(advisory: Advisory, { current }: Snapshot): string | undefined {
  const mark = markIn(advisory);
  return current && mark?.version === deliveryOf(current.id).version ? mark.since : undefined;
}

/** The secret has consumers, and some may lack every version that was written at or after this time. */
export const isUndeliveredFrom = (time: number, { delivery }: Advisory) =>
  delivery !== undefined && !("done" in delivery && Date.parse(delivery.done) >= time);

/** A command is refused if the secret's resource would only undo it. */
export async function requireLasting(secret: ManagedSecret, seen: Snapshot): Promise<void> {
  const { repairs } = (await readSettings(secret, seen)) ?? {};
  if (!repairs) return;
  const advice =
    repairs === "on_drift"
      ? 'Change its rotation_triggers, or set on_drift = "adopt".'
      : `Change its ${repairs} instead.`;
  throw new UserError(
    `The next apply would undo this, because the resource of ${quoted(spellImportId(secret.name, secret.owned))} ` +
      `repairs any value that it did not write. So nothing was written. ${advice} To go ahead anyway, add --force.`,
  );
}
