import { isZip } from "../state/state-file.js";
import { searchSource, sensitiveVariablesIn } from "./configuration.js";
import { type Decrypt, type FileKind, kindOf, parseDocument, planEntries, readFile } from "./documents.js";
import { type Exposure, exposuresIn, type Remedy, remedyFor } from "./exposures.js";
import { FormatError } from "./format-error.js";
import type { Matcher } from "./matcher.js";
import { noPlace, type Place, placeInJson, placeInState } from "./places.js";
import { decodePlan } from "./plan-file.js";
import { objectsInJson, objectsInState, type SavedObject } from "./saved-objects.js";
import { type Sighting, searchDocument } from "./search.js";

/** A sighting is known by its text, and an exposure by its place. */
export type Hit<T> = (Sighting<T> | Exposure) & { remedy: Remedy };

export interface ScannedFile<T> {
  kind: FileKind;
  /** The file was stored encrypted. If there was no way to decrypt it, it has no hits. */
  encrypted: boolean;
  hits: Hit<T>[];
}

export interface Search<T> {
  matcher: Matcher<T>;
  /** Shorter texts cannot hold what the matcher looks for, and are not decoded. */
  minLength: number;
}

const newestStateVersion = 4;

const keyOf = ({ section, address }: Place) => `${section} ${address}`;

function hitsIn<T>(sightings: Sighting<T>[], objects: Iterable<SavedObject> = []): Hit<T>[] {
  const sighted = new Map<string, SavedObject | undefined>(sightings.map((place) => [keyOf(place), undefined]));
  const exposures: Hit<T>[] = [];
  for (const object of objects) {
    if (sighted.has(keyOf(object.place))) sighted.set(keyOf(object.place), object);
    for (const exposure of exposuresIn(object)) exposures.push({ ...exposure, remedy: remedyFor(exposure, object) });
  }
  const withRemedy = (sighting: Sighting<T>) => ({
    ...sighting,
    remedy: remedyFor(sighting, sighted.get(keyOf(sighting))),
  });
  return [...sightings.map(withRemedy), ...exposures];
}

function searchState<T>(state: Record<string, unknown>, { matcher, minLength }: Search<T>): Hit<T>[] {
  if (Number(state.version) > newestStateVersion)
    throw new FormatError("The state is in a newer format, whose secrets could be overlooked. Upgrade credhub-tf.");
  return hitsIn(searchDocument(state, matcher, placeInState, minLength), objectsInState(state));
}

function searchJson<T>(document: Record<string, unknown>, { matcher, minLength }: Search<T>): Hit<T>[] {
  return hitsIn(searchDocument(document, matcher, placeInJson, minLength), objectsInJson(document));
}

async function searchPlan<T>(zip: Buffer, search: Search<T>): Promise<Hit<T>[]> {
  const entries = planEntries(zip);
  const hits: Hit<T>[][] = [];
  for (const { name, read } of entries) {
    if (name === "tfplan") hits.push(searchJson(decodePlan(read(), await sensitiveVariablesIn(entries)), search));
    else if (name !== "tfstate" && name !== "tfstate-prev")
      hits.push(hitsIn(await searchSource(name, read(), search.matcher)));
    else hits.push(searchState(parseDocument(read()), search).map((hit) => ({ ...hit, section: name })));
  }
  return hits.flat();
}

/** Terraform 0.1 saved its state in Go's binary encoding, which leaves each string as it is. */
const isBinaryState = (bytes: Buffer) => bytes.toString("latin1", 0, 8) === "tfstate\x01";

async function searchFile<T>(bytes: Buffer, search: Search<T>): Promise<Omit<ScannedFile<T>, "encrypted">> {
  if (isZip(bytes)) return { kind: "plan", hits: await searchPlan(bytes, search) };
  if (isBinaryState(bytes))
    return { kind: "state", hits: hitsIn(searchDocument(bytes, search.matcher, () => noPlace)) };
  const document = parseDocument(bytes);
  const kind = kindOf(document);
  return { kind, hits: kind === "state" ? searchState(document, search) : searchJson(document, search) };
}

/** Without `decrypt`, an encrypted file is left closed. */
export async function scanFile<T>(source: string, search: Search<T>, decrypt?: Decrypt): Promise<ScannedFile<T>> {
  const file = await readFile(source);
  if (!("envelope" in file)) return { encrypted: false, ...(await searchFile(file.bytes, search)) };
  if (!decrypt) return { kind: file.kind, encrypted: true, hits: [] };
  return { encrypted: true, ...(await searchFile(await decrypt(file), search)) };
}
