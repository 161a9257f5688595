// These names are a stored format. Each is a sibling: it lies beside a secret, and belongs to it.
import { randomBytes } from "node:crypto";
import { digestOfKeys, keyNames, type OwnedKeys } from "./owned-keys.js";

/** An owner of keys stages under names of its own, so that owners never wait for each other. */
const siblingOf = (name: string, role: string, owned?: OwnedKeys) =>
  `${name}.credhub-tf-${owned ? `${digestOfKeys(keyNames(owned))}-` : ""}${role}`;

/** Holds a staged value until it is published. */
export const nextNameOf = (name: string, owned?: OwnedKeys) => siblingOf(name, "next", owned);

/** Holds the record of a secret, or of one owner's keys. */
export const recordNameOf = (name: string, owned?: OwnedKeys) => siblingOf(name, "record", owned);

/** Holds the part of a map's record that all its owners share. */
export const keysRecordNameOf = (name: string) => siblingOf(name, "keys");

/** Exists while a version has not reached all its consumers, if there is no cheaper place to say so. */
export const deliveryNameOf = (name: string) => siblingOf(name, "delivery");

/** Holds the part of a CA's record that its leaves share. */
export const authorityRecordNameOf = (name: string) => siblingOf(name, "ca");

/** Reserves the name of a placeholder. */
export const markerNameOf = (name: string) => siblingOf(name, "placeholder");

/** Exists for a moment, to find out whether an identity may read what it writes. */
export const probeNameOf = (name: string) => siblingOf(name, `${randomBytes(8).toString("hex")}-probe`);

/** Holds copies of trashed versions, on a store that can only delete for good. */
export const trashNameOf = (name: string) => (isReservedName(name) ? `${name}-trash` : siblingOf(name, "trash"));

// CredHub ignores the case of names.
const siblingPattern =
  /^(.*)\.credhub-tf-(?:([0-9a-f]{16})-)?(next-trash|next|trash|record|delivery|keys|ca|placeholder|probe)$/is;

/** Splits a sibling's name into the secret that it belongs to and its role. Any other name gives undefined. */
function parseSibling(name: string) {
  const [, owner, digest, role] = siblingPattern.exec(name) ?? [];
  return owner === undefined
    ? undefined
    : { owner, isOfKeys: digest !== undefined && role !== "probe", role: role?.toLowerCase() ?? "" };
}

function ownerIf(name: string, ...roles: string[]): string | undefined {
  const sibling = parseSibling(name);
  return sibling && roles.includes(sibling.role) ? sibling.owner : undefined;
}

export const isReservedName = (name: string) => siblingPattern.test(name);

/** Whatever is stored under a bookkeeping name describes a secret, and holds no value of it. */
export const isBookkeepingName = (name: string) =>
  ownerIf(name, "record", "delivery", "keys", "ca", "placeholder", "probe") !== undefined;

export const ownerOfNext = (name: string) => ownerIf(name, "next");
export const ownerOfMarker = (name: string) => ownerIf(name, "placeholder");
export const ownerOfTrash = (name: string) => ownerIf(name, "trash", "next-trash");

/** Format 2 copied trashed keys to `<map>.keys-<digest>.credhub-tf-trash`. */
export const ownerOfKeysTrash = (name: string) => /^(.+)\.keys-[0-9a-f]{16}$/i.exec(ownerOfTrash(name) ?? "")?.[1];

/** Finds the secret that a name belongs to, and says whether the name shows that resources own keys of it. */
export function secretBeside(name: string): { name: string; hasOwners: boolean } {
  const sibling = parseSibling(name);
  if (!sibling) return { name, hasOwners: false };
  const map = ownerOfKeysTrash(name);
  // The siblings of format 2 can have siblings of their own.
  const inner = secretBeside(map ?? sibling.owner);
  return { ...inner, hasOwners: inner.hasOwners || sibling.isOfKeys || sibling.role === "keys" || map !== undefined };
}
