import { FormatError } from "./format-error.js";
import { isRecord } from "./is-record.js";
import type { Match, Matcher } from "./matcher.js";
import type { Place, Step } from "./places.js";
import { asBuffer } from "./readings.js";

export type Sighting<T> = Match<T> & Place;

const maxDepth = 1000;
const maxRemembered = 50_000;
const maxRememberedLength = 128;

const wrappers = new Set(["value", "constant_value", "default", "before", "after"]);
const labelOf = (path: Step[]) =>
  String(path.findLast((step) => typeof step === "string" && !wrappers.has(step)) ?? "");

/** Every key and value is searched, whatever the document's layout. The layout only serves to name a place. */
export function searchDocument<T>(
  document: unknown,
  matcher: Matcher<T>,
  placeOf: (document: unknown, path: Step[]) => Place,
  minLength = 0,
): Sighting<T>[] {
  const sightings: Sighting<T>[] = [];
  const path: Step[] = [];
  // Attribute names and many values recur in every resource, so those that held nothing are not searched again.
  const clean = new Set<string>();

  function search(content: string | Buffer): void {
    if (content.length < minLength) return;
    const isLabelled = typeof content === "string" && matcher.shortValues.has(content);
    const isSmall = typeof content === "string" && !isLabelled && content.length <= maxRememberedLength;
    if (isSmall && clean.has(content)) return;
    const matches = matcher.find(content, isLabelled ? labelOf(path) : "");
    for (const match of matches) sightings.push({ ...match, ...placeOf(document, [...path]) });
    if (clean.size === maxRemembered) clean.clear();
    if (isSmall && matches.length === 0) clean.add(content);
  }

  function enter(step: Step, value: unknown): void {
    if (path.push(step) > maxDepth)
      throw new FormatError(`The file is nested more than ${maxDepth} levels deep. Check that it is the right file.`);
    if (typeof step === "string") search(step);
    visit(value);
    path.pop();
  }

  function visit(value: unknown): void {
    if (typeof value === "string" || typeof value === "number" || typeof value === "bigint") search(String(value));
    else if (value instanceof Uint8Array) search(asBuffer(value));
    else if (Array.isArray(value)) for (const [index, item] of value.entries()) enter(index, item);
    else if (isRecord(value)) for (const key of Object.keys(value)) enter(key, value[key]);
  }

  visit(document);
  return sightings;
}
