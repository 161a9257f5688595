import { printable } from "../secrets/text.js";
import type { ScannedFile } from "./files.js";
import { redactor } from "./redaction.js";
import type { Gap, Secrets, Target } from "./secrets.js";

export type NamedFile = ScannedFile<Target> & { source: string };
export type Report = ReturnType<typeof buildReport>;

const distinct = <T>(items: T[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

/** All output of a scan comes from this report, so every text is redacted here. */
export function buildReport(files: NamedFile[], { matcher, gaps, checked }: Secrets) {
  const safe = redactor(matcher);
  const findings = files.flatMap(({ source, sightings }) =>
    sightings
      .filter(({ target }) => !target.ignored)
      .map(({ section, address, attribute, target, encodings }) => ({
        file: safe.name(source),
        section: safe.name(section) || null,
        address: safe.address(address) || null,
        attribute: safe.path(attribute) || null,
        secret: safe.name(target.name),
        field: safe.path(target.field) || null,
        version: safe.name(target.version),
        status: target.status,
        form: [...encodings, ...(target.isSignature ? ["signature"] : [])].join("+") || "plain",
      })),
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
