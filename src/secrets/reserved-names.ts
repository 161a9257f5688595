// These suffixes are a stored format. A name that ends in one holds a state of the secret whose name precedes it.
export const trashSuffix = ".credhub-tf-trash";
export const nextSuffix = ".credhub-tf-next";

/** CredHub ignores the case of names, so the suffixes are matched in any case. */
const endsIn = (name: string, suffix: string) => name.toLowerCase().endsWith(suffix);

export const isReservedName = (name: string) => endsIn(name, trashSuffix) || endsIn(name, nextSuffix);

export const trashNameOf = (name: string) => name + trashSuffix;

/** The name of the secret whose trashed versions are kept under `name`, if `name` is such a place. */
export const ownerOfTrash = (name: string) =>
  endsIn(name, trashSuffix) ? name.slice(0, -trashSuffix.length) : undefined;
