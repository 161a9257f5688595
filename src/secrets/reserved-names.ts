// These suffixes are a stored format. A name that ends in one belongs to the secret whose name precedes the suffix.
const trashSuffix = ".credhub-tf-trash";
const nextSuffix = ".credhub-tf-next";
const originTableSuffix = ".credhub-tf-keys";
const markerSuffix = ".credhub-tf-placeholder";

/** CredHub ignores the case of names, so the suffixes are matched in any case. */
const endsIn = (name: string, suffix: string) => name.toLowerCase().endsWith(suffix);

const nameBefore = (suffix: string, name: string) => (endsIn(name, suffix) ? name.slice(0, -suffix.length) : undefined);

/** Whatever is stored under a bookkeeping name describes a secret, and holds no value of it. */
export const isBookkeepingName = (name: string) => endsIn(name, originTableSuffix) || endsIn(name, markerSuffix);

export const isReservedName = (name: string) =>
  endsIn(name, trashSuffix) || endsIn(name, nextSuffix) || isBookkeepingName(name);

export const originTableNameOf = (name: string) => name + originTableSuffix;

/** The owner is the map whose table of origins is kept under `name`. Any other kind of name gives undefined. */
export const ownerOfOriginTable = (name: string) => nameBefore(originTableSuffix, name);

export const markerNameOf = (name: string) => name + markerSuffix;

/** The owner is the placeholder that `name` marks. Any other kind of name gives undefined. */
export const ownerOfMarker = (name: string) => nameBefore(markerSuffix, name);

/** Each owner of keys has a trash of its own, so that none can undo another's move to it. */
export const keysTrashNameOf = (name: string, digestOfKeys: string) => `${name}.keys-${digestOfKeys}${trashSuffix}`;

/** The owner is the map whose trashed keys are kept under `name`. Any other kind of name gives undefined. */
export const ownerOfKeysTrash = (name: string) => /^(.+)\.keys-[0-9a-f]{16}$/i.exec(ownerOfTrash(name) ?? "")?.[1];

export const trashNameOf = (name: string) => name + trashSuffix;

/** The owner is the secret whose trashed versions are kept under `name`. Any other kind of name gives undefined. */
export const ownerOfTrash = (name: string) => nameBefore(trashSuffix, name);

export const nextNameOf = (name: string) => name + nextSuffix;

/** The owner is the secret whose staged versions are kept under `name`. Any other kind of name gives undefined. */
export const ownerOfNext = (name: string) => nameBefore(nextSuffix, name);
