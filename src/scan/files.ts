import type { KeyOptions } from "../encryption/key-options.js";
import { plaintextOf } from "../state/input.js";
import { isZip } from "../state/state-file.js";
import { searchSource } from "./configuration.js";
import { type FileKind, kindOf, openFile, parseDocument, planEntries } from "./documents.js";
import type { Matcher } from "./matcher.js";
import { placeInJson, placeInState } from "./places.js";
import { decodePlan } from "./plan-file.js";
import { type Sighting, searchDocument } from "./search.js";

export interface ScannedFile<T> {
  kind: FileKind;
  encrypted: boolean;
  sightings: Sighting<T>[];
}

function searchPlanEntry<T>(name: string, bytes: Buffer, matcher: Matcher<T>): Sighting<T>[] | Promise<Sighting<T>[]> {
  if (name === "tfplan") return searchDocument(decodePlan(bytes), matcher, placeInJson);
  if (name !== "tfstate" && name !== "tfstate-prev") return searchSource(name, bytes, matcher);
  return searchDocument(parseDocument(bytes), matcher, (state, path) => ({
    ...placeInState(state, path),
    section: name,
  }));
}

async function searchPlan<T>(zip: Buffer, matcher: Matcher<T>): Promise<Sighting<T>[]> {
  const sightings: Sighting<T>[][] = [];
  for (const { name, read } of planEntries(zip)) sightings.push(await searchPlanEntry(name, read(), matcher));
  return sightings.flat();
}

export async function scanFile<T>(source: string, matcher: Matcher<T>, options: KeyOptions): Promise<ScannedFile<T>> {
  const { bytes, encrypted } = await openFile(source, (file) => plaintextOf(file, options));
  if (isZip(bytes)) return { kind: "plan", encrypted, sightings: await searchPlan(bytes, matcher) };
  const document = parseDocument(bytes);
  const kind = kindOf(document);
  return {
    kind,
    encrypted,
    sightings: searchDocument(document, matcher, kind === "state" ? placeInState : placeInJson),
  };
}
