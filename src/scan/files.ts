import { isUtf8 } from "node:buffer";
import { parseEnvelope } from "../encryption/envelope.js";
import type { KeyOptions } from "../encryption/key-options.js";
import { plaintextOf, readInput } from "../state/input.js";
import { asUtf8, isZip } from "../state/state-file.js";
import { FormatError } from "./format-error.js";
import type { Matcher } from "./matcher.js";
import { isRecord, placeInJson, placeInState } from "./places.js";
import { type Sighting, searchDocument, searchSource } from "./search.js";
import { decodePlan } from "./tfplan.js";
import { zipEntries } from "./zip.js";

export interface ScannedFile<T> {
  kind: "state" | "plan" | "state_json" | "plan_json";
  encrypted: boolean;
  sightings: Sighting<T>[];
}

const notState = () =>
  new FormatError(
    'The file is not a state, a plan or the "show -json" of either. Check its name, and the command that wrote it.',
  );

function parseDocument(bytes: Buffer): Record<string, unknown> {
  if (!/^\s*\{/.test(bytes.toString("latin1", 0, 1024))) throw notState();
  if (!isUtf8(bytes))
    throw new FormatError("The file is not valid UTF-8; it may be in a Windows code page. Save it as UTF-8.");
  let document: unknown;
  try {
    document = JSON.parse(bytes.toString());
  } catch {
    // The parser's own message is dropped, because it quotes the text.
    throw new FormatError("The file is not valid JSON; it may be truncated, or edited by hand. Write it again.");
  }
  if (!isRecord(document)) throw notState();
  return document;
}

function kindOf(document: Record<string, unknown>): ScannedFile<unknown>["kind"] {
  if (typeof document.format_version === "string") {
    if (isRecord(document.planned_values)) return "plan_json";
    if (isRecord(document.values)) return "state_json";
    if (Object.keys(document).length === 1)
      throw new FormatError('It is what "show -json" prints when there is no state. Check the folder and workspace.');
  }
  if (typeof document.version !== "number") throw notState();
  if (isRecord(document.backend))
    throw new FormatError('It holds the settings of a backend, not its state. Scan the output of "state pull".');
  // Before Terraform 0.12, resources were listed by module.
  if (typeof document.serial === "number" && Array.isArray(document.resources ?? document.modules)) return "state";
  throw notState();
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
  const entries = zipEntries(zip);
  if (!entries.some(({ name }) => name === "tfplan")) throw notState();
  const sightings: Sighting<T>[][] = [];
  for (const { name, read } of entries) sightings.push(await searchPlanEntry(name, read(), matcher));
  return sightings.flat();
}

async function openFile(source: string, options: KeyOptions): Promise<{ bytes: Buffer; encrypted: boolean }> {
  const stored = await readInput(source);
  const bytes = isZip(stored) ? stored : asUtf8(stored);
  const envelope = parseEnvelope(bytes);
  if (!envelope) return { bytes, encrypted: false };
  const kind = envelope.lineage === undefined ? "plan" : "state";
  return { bytes: await plaintextOf({ kind, encrypted: true, envelope }, options), encrypted: true };
}

export async function scanFile<T>(source: string, matcher: Matcher<T>, options: KeyOptions): Promise<ScannedFile<T>> {
  const { bytes, encrypted } = await openFile(source, options);
  if (isZip(bytes)) return { kind: "plan", encrypted, sightings: await searchPlan(bytes, matcher) };
  const document = parseDocument(bytes);
  const kind = kindOf(document);
  return {
    kind,
    encrypted,
    sightings: searchDocument(document, matcher, kind === "state" ? placeInState : placeInJson),
  };
}
