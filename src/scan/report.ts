import { printable } from "../secrets/text.js";
import { withoutEscapes } from "./decoders.js";
import type { ScannedFile } from "./files.js";
import type { Matcher } from "./matcher.js";
import { type Place, pathText, type Step } from "./places.js";
import { isMisplaced, sealedObject } from "./sealed.js";
import type { Gap, Secrets, Sought } from "./secrets.js";

export type NamedFile = ScannedFile<Sought> & { source: string };
export type Report = ReturnType<typeof buildReport>;

const distinct = <T>(items: T[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

const redacted = "[redacted]";

/**
 * Even the names in a report need redacting, because a secret can be a map key, an index key or part of a name, in any
 * encoding.
 */
function redactor<T>(matcher: Matcher<T>) {
  // Redaction is applied to each piece, so that the others stay legible, and then to the whole, since a secret can span
  // pieces.
  const text = (piece: string) => (matcher.holdsSecret(piece) ? redacted : piece);
  const key = (piece: string) =>
    matcher.holdsShortValue(piece) || matcher.holdsShortValue(withoutEscapes(piece)) ? redacted : text(piece);
  const isSafe = (step: Step) => typeof step === "number" || key(step) === step;

  return {
    name: (name: string) => text(name.split("/").map(text).join("/")),

    address(address: string): string {
      const pieces = /"([^"\\]*(?:\\.[^"\\]*)*)"|[\w-]+/gs;
      return text(address.replace(pieces, (piece, index?: string) => (index ? `"${key(index)}"` : text(piece))));
    },

    path: (steps: Step[]) => text(pathText(steps.map((step) => (isSafe(step) ? step : redacted)))),
  };
}

/** All output of a scan comes from this report, so every text is redacted here. */
export function buildReport(files: NamedFile[], { matcher, gaps, checked }: Secrets) {
  const safe = redactor(matcher);
  const describePlace = (source: string, { section, address, attribute }: Place) => ({
    file: safe.name(source),
    section: safe.name(section) || null,
    address: safe.address(address) || null,
    attribute: safe.path(attribute) || null,
  });
  const findings = files.flatMap(({ source, sightings }) =>
    sightings.flatMap(({ target, encodings, ...place }) =>
      target === sealedObject || target.ignored
        ? []
        : {
            ...describePlace(source, place),
            secret: safe.name(target.name),
            field: safe.path(target.field) || null,
            version: safe.name(target.version),
            status: target.status,
            form: [...encodings, ...(target.isSignature ? ["signature"] : [])].join("+") || "plain",
          },
    ),
  );
  const sealed = files.flatMap(({ source, sightings }) =>
    sightings
      .filter((sighting) => sighting.target === sealedObject && isMisplaced(sighting))
      .map((place) => describePlace(source, place)),
  );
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
    findings: distinct(findings),
    sealed: distinct(sealed),
    not_checked: notChecked,
  };
}

const reasons: Record<Gap["reason"], string> = {
  too_short: "too short to mean anything; only its signature was looked for",
  unreadable: "does not exist, or this identity may not read it",
  deleted: "a version is deleted or destroyed",
  history_unreadable: "earlier versions: this identity may not read its metadata",
  older_versions: "older versions: raise --versions to include them",
  ignored: "left out by --ignore",
};

export const secretLabel = ({ secret, field }: { secret: string; field: string | null }) =>
  field ? `${secret}#${field}` : secret;

export function gapLines({ not_checked }: Report): string[] {
  return [...new Set(not_checked.map((gap) => `  ${printable(secretLabel(gap))}: ${reasons[gap.reason]}`))];
}

export const hasFindings = ({ findings, sealed }: Report) => findings.length + sealed.length > 0;

/** A secret or version that this identity could not read may be in the files without having been found. */
export const missedAnything = ({ not_checked }: Report) =>
  not_checked.some(({ reason }) => reason === "unreadable" || reason === "history_unreadable");
