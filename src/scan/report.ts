import { printable } from "../secrets/text.js";
import type { ScannedFile } from "./files.js";
import type { Place } from "./places.js";
import { redactor } from "./redaction.js";
import { isMisplaced, sealedObject } from "./sealed.js";
import type { Gap, Secrets, Sought } from "./secrets.js";

export type NamedFile = ScannedFile<Sought> & { source: string };
export type Report = ReturnType<typeof buildReport>;

const distinct = <T>(items: T[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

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
