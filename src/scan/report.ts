import { printable } from "../secrets/text.js";
import { withoutEscapes } from "./decoders.js";
import type { ScannedFile } from "./files.js";
import { type Finding, sortOut } from "./findings.js";
import { type Matcher, minHiddenLength } from "./matcher.js";
import { type Place, pathText, type Step } from "./places.js";
import type { Gap, Secrets, Sought } from "./secrets.js";

export type NamedFile = ScannedFile<Sought> & { source: string };
export type Report = ReturnType<typeof buildReport> & { offline: boolean };

const distinct = <T>(items: T[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

const redacted = "[redacted]";
/** An exposed value that is longer is no part of a name, and need not be kept for redaction. */
const maxNameLength = 512;

/**
 * Even the names in a report need redacting, because a secret can be a map key, an index key or part of a name, in any
 * encoding.
 */
function redactor<T>(matcher: Matcher<T>) {
  const verdicts = new Map<string, string>();
  // Redaction is applied to each piece, so that the others stay legible, and then to the whole, since a secret can span
  // pieces.
  function text(piece: string): string {
    const verdict = verdicts.get(piece) ?? (matcher.holdsSecret(piece) ? redacted : piece);
    verdicts.set(piece, verdict);
    return verdict;
  }
  const key = (piece: string) =>
    matcher.holdsShortValue(piece) || matcher.holdsShortValue(withoutEscapes(piece)) ? redacted : text(piece);
  const word = (piece: string) => (piece.length < minHiddenLength ? piece : key(piece));
  const isSafe = (step: Step) => typeof step === "number" || key(step) === step;

  return {
    /** A short value such as "prod" is left in the names of files and secrets, unless it is stored as a credential. */
    name: (name: string) => text(name.split("/").map(text).join("/")),

    address(address: string): string {
      const pieces = /"([^"\\]*(?:\\.[^"\\]*)*)"|[\w-]+/gs;
      return word(address.replace(pieces, (piece, index?: string) => (index ? `"${key(index)}"` : word(piece))));
    },

    path: (steps: Step[]) => text(pathText(steps.map((step) => (isSafe(step) ? step : redacted)))),
  };
}

function learnExposed(files: NamedFile[], matcher: Matcher<Sought>): void {
  const texts = files.flatMap(({ hits }) => hits.flatMap((hit) => ("texts" in hit ? hit.texts : [])));
  for (const text of new Set(texts))
    if (text && text.length <= maxNameLength) matcher.add({ field: [], kind: "text", text: text.trim() }, "exposed");
}

/** All output of a scan comes from this report, so every text is redacted here. */
export function buildReport(files: NamedFile[], { matcher, gaps, checked }: Secrets, allow: string[]) {
  learnExposed(files, matcher);
  const safe = redactor(matcher);
  const describePlace = (source: string, { section, address, attribute }: Place) => ({
    file: safe.name(source),
    section: safe.name(section) || null,
    address: safe.address(address) || null,
    attribute: safe.path(attribute) || null,
  });
  const describeFinding = (source: string, { reason, target, encodings, remedy, ...place }: Finding) => ({
    ...describePlace(source, place),
    reason,
    secret: target ? safe.name(target.name) : null,
    field: safe.path(target?.field ?? []) || null,
    version: target ? safe.name(target.version) : null,
    status: target?.status ?? null,
    form: [...encodings, ...(target?.isSignature ? ["signature"] : [])].join("+") || "plain",
    remedy: remedy.kind,
    // Only these remedies repeat words of the file.
    advice: remedy.kind === "twin" || remedy.kind === "bridge" ? safe.name(remedy.text) : remedy.text,
  });

  const [waivers, used] = [new Set(allow.map((entry) => entry.trim())), new Set<string>()];
  const sorted = files.map(({ source, hits }) => ({ source, ...sortOut(hits, waivers, used) }));
  const placesIn = (list: "sealed" | "allowed") =>
    distinct(sorted.flatMap((file) => file[list].map((place) => describePlace(file.source, place))));
  const notChecked = gaps
    .toSorted((a, b) => Number(a.name > b.name) - Number(a.name < b.name))
    .map(({ name, field = [], version = "", reason }) => ({
      secret: safe.name(name),
      field: safe.path(field) || null,
      version: safe.name(version) || null,
      reason,
    }));
  return {
    files: files.map(({ source, kind, encrypted }) => ({ file: safe.name(source), kind, encrypted })),
    checked,
    findings: distinct(sorted.flatMap(({ source, findings }) => findings.map((each) => describeFinding(source, each)))),
    sealed: placesIn("sealed"),
    allowed: placesIn("allowed"),
    unused_allows: [...waivers].filter((waiver) => !used.has(waiver)).map(safe.address),
    not_checked: notChecked,
  };
}

const reasons: Record<Gap["reason"], string> = {
  too_short: "too short to be found except under a name such as password",
  unreadable: "does not exist, or this identity may not read it",
  deleted: "a version is deleted or destroyed",
  history_unreadable: "earlier versions: this identity may not read its metadata",
  older_versions: "older versions: leave out --versions to include them",
  ignored: "left out by --ignore",
};

export const secretLabel = ({ secret, field }: { secret: string | null; field: string | null }) =>
  field ? `${secret}#${field}` : (secret ?? "-");

export function gapLines({ not_checked }: Report): string[] {
  return [...new Set(not_checked.map((gap) => `  ${printable(secretLabel(gap))}: ${reasons[gap.reason]}`))];
}

export const hasFindings = ({ findings, sealed }: Report) => findings.length + sealed.length > 0;

/** A secret or version that this identity could not read may be in the files without having been found. */
export const missedAnything = ({ not_checked }: Report) =>
  not_checked.some(({ reason }) => reason === "unreadable" || reason === "history_unreadable");
