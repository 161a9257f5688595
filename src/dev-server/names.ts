import { withLeadingSlash } from "../secrets/credential.js";
import { errors } from "./errors.js";

const maxNameLength = 1024;
const allowedCharacters = /^[A-Za-z0-9_/.:,()[\]+-]*$/;

const hasBadSlash = (name: string) => name.endsWith("/") || name.includes("//");

/** Only writes check a name. A read of a bad name simply finds nothing. */
export function validName(given: string | undefined): string {
  if (!given || given === "/") throw errors.missingName();
  const name = withLeadingSlash(given);
  if (hasBadSlash(name)) throw errors.nameSlash();
  if (!allowedCharacters.test(name)) throw errors.nameCharacter();
  if (name.length > maxNameLength) throw errors.nameLength();
  return name;
}

export function validPermissionPath(given: string | undefined): string {
  if (!given) throw errors.missingPath();
  const path = withLeadingSlash(given);
  if (hasBadSlash(path)) throw errors.pathSlash();
  if (!allowedCharacters.test(path.replace(/\/\*$/, ""))) throw errors.pathCharacter();
  return path;
}

/** Two spellings with the same key are one credential. */
export function nameKey(name: string): string {
  return withLeadingSlash(name).toLowerCase();
}

/** The comparison ignores case. As in SQL's LIKE, `%` in the pattern stands for any text. */
export function startsLike(name: string, pattern: string): boolean {
  const subject = name.toLowerCase();
  const [prefix = "", ...pieces] = pattern.toLowerCase().split("%");
  let position = prefix.length;
  return (
    subject.startsWith(prefix) &&
    pieces.every((piece) => {
      const found = subject.indexOf(piece, position);
      position = found + piece.length;
      return found >= 0;
    })
  );
}

export function isUuid(id: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(id);
}
