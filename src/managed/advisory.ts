import * as v from "valibot";
import { spellImportId, wholeIdOf } from "../secrets/owned-keys.js";
import { deliveryKey, resourceKey } from "../secrets/records.js";
import { deliveryNameOf, keysRecordNameOf } from "../secrets/reserved-names.js";
import { quoted, timestamp } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { orMissing } from "../stores/errors.js";
import { updateKeys } from "./keys/merge.js";
import { findOwner, withOwner } from "./keys/owners.js";
import type { SecretRecord } from "./record.js";
import { deliverySchema, readVisibleRecord, resourceSchema, updateRecord } from "./record.js";
import type { ManagedSecret } from "./secret.js";
import type { Snapshot } from "./snapshot.js";
import { digestOfId } from "./stages.js";

// The advisory part of the record protects no value. So where a store has metadata that can change without a version, a
// plain secret keeps it there and needs no sibling. Any other secret keeps it with the rest of its record.
// Every refresh looks for a failed delivery, which must not cost a request for each secret. So the map's record has those
// of keys that are not staged, and on a store without such metadata a plain secret's is a sibling that one search finds.

export type Advisory = Pick<SecretRecord, "resource" | "delivery">;

const keys = { resource: resourceKey, delivery: deliveryKey };

const isInMetadata = ({ store, owned }: ManagedSecret, isStaged: boolean) =>
  store.mark !== undefined && !owned && !isStaged;

async function readSections(secret: ManagedSecret, seen: Snapshot): Promise<Advisory> {
  if (isInMetadata(secret, seen.isStaged)) {
    const parse = <Schema extends v.GenericSchema>(schema: Schema, key: string) => {
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), seen.published?.marks?.[key]);
      return parsed.success ? parsed.output : undefined;
    };
    return { resource: parse(resourceSchema, resourceKey), delivery: parse(deliverySchema, deliveryKey) };
  }
  const { record } = seen.stages.stored ?? (await readVisibleRecord(secret.store, secret.recordName));
  return { resource: record?.resource, delivery: record?.delivery };
}

const isKeptTogether = (secret: ManagedSecret, { isStaged }: Snapshot) => isStaged || isInMetadata(secret, isStaged);

/** Reads only what a refresh needs. */
export async function readDelivery(secret: ManagedSecret, seen: Snapshot): Promise<Advisory> {
  const { store, name, owned } = secret;
  if (isKeptTogether(secret, seen)) return readSections(secret, seen);
  if (!owned) {
    const marked = await store.namesEndingIn?.(deliveryNameOf(""));
    const isMarked = marked?.has(store.rules.nameKey(deliveryNameOf(name))) ?? true;
    return { delivery: isMarked ? (await readVisibleRecord(store, deliveryNameOf(name))).record?.delivery : undefined };
  }
  const { record } = await readVisibleRecord(store, keysRecordNameOf(name));
  return { delivery: record?.keys && findOwner(record.keys.owners, owned)?.delivery };
}

export async function readAdvisory(secret: ManagedSecret, seen: Snapshot): Promise<Advisory> {
  const sections = await readSections(secret, seen);
  if (isKeptTogether(secret, seen)) return sections;
  return { ...sections, delivery: (await readDelivery(secret, seen)).delivery };
}

/** Encodes entries of a secret's metadata. A section that says nothing is removed. */
function asMarks(change: Advisory): Record<string, string | undefined> {
  const sections = (["resource", "delivery"] as const).filter((section) => section in change);
  return Object.fromEntries(sections.map((section) => [keys[section], JSON.stringify(change[section])]));
}

/** A write can take these along, which spares `saveAdvisory` its request. */
export const marksFor = (secret: ManagedSecret, isStaged: boolean, change: Advisory) =>
  isInMetadata(secret, isStaged) ? asMarks(change) : undefined;

/** Replaces the given sections. Nothing is written if they are as given already. */
export async function saveAdvisory(secret: ManagedSecret, isStaged: boolean, change: Advisory): Promise<void> {
  const { store, name, owned, recordName } = secret;
  if (!isInMetadata(secret, isStaged)) {
    if (store.rules.nameFault(deliveryNameOf(name))) return;
    const { delivery, ...rest } = change;
    if (isStaged || "resource" in rest)
      await updateRecord(store, recordName, (record) => ({ ...record, ...(isStaged ? change : rest) }));
    if (isStaged || !("delivery" in change)) return;
    await (owned
      ? updateKeys(store, name, (record) => ({ ...record, owners: withOwner(record.owners, owned, { delivery }) }))
      : updateRecord(store, deliveryNameOf(name), () => ({ delivery })));
    return;
  }
  const current = await orMissing(store.readOnce(name, { afresh: true }));
  const marks = Object.entries(asMarks(change)).filter(([key, text]) => current?.marks?.[key] !== text);
  if (current && marks.length > 0) await store.mark?.(current, Object.fromEntries(marks));
}

export const deliveryOf = (id: string) => ({ version: digestOfId(wholeIdOf(id)), since: timestamp(Date.now()) });

/** Gives the time since which consumers may have lacked the current version, if they do. */
export function undeliveredSince({ delivery }: Advisory, { current }: Snapshot): string | undefined {
  return current && delivery?.version === deliveryOf(current.id).version ? delivery.since : undefined;
}

/** A command is refused if the secret's resource would only undo it. */
export async function requireLasting(secret: ManagedSecret, seen: Snapshot): Promise<void> {
  const { repairs } = (await readAdvisory(secret, seen)).resource ?? {};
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
