import { printTable } from "../cli/output.js";
import { printable } from "../secrets/text.js";
import type { ScannedFile } from "./files.js";
import { redactor } from "./redaction.js";
import type { Gap, Secrets, Target } from "./secrets.js";

export type NamedFile = ScannedFile<Target> & { source: string };
export type Report = ReturnType<typeof buildReport>;

const distinct = <T>(items: T[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

/** The one way from a scan to its output, so every text in it is redacted here. */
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

const count = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const label = ({ secret, field }: { secret: string; field: string | null }) => (field ? `${secret}#${field}` : secret);

export function gapLines({ not_checked }: Report): string[] {
  return [...new Set(not_checked.map((gap) => `  ${printable(label(gap))}: ${reasons[gap.reason]}`))];
}

export function printReport(report: Report): void {
  const { files, checked, findings } = report;
  if (findings.length > 0) {
    printTable(
      ["FILE", "ADDRESS", "ATTRIBUTE", "SECRET", "VERSION", "FORM"],
      findings.map((finding) => [
        finding.section ? `${finding.file} (${finding.section})` : finding.file,
        finding.address ?? "-",
        finding.attribute ?? "-",
        label(finding),
        finding.status,
        finding.form,
      ]),
    );
    console.log();
  }
  const gaps = gapLines(report);
  if (gaps.length > 0) console.log(`Not checked:\n${gaps.join("\n")}\n`);

  const found = new Set(findings.map(({ secret }) => secret)).size;
  const verdict = found > 0 ? `Found ${count(found, "secret")} in ${count(findings.length, "place")}` : "Found nothing";
  const scope = `${count(checked.versions, "version")} of ${count(checked.secrets, "secret")}`;
  const remainder = gaps.length > 0 ? `; ${gaps.length} not checked` : "";
  console.log(`${verdict}. Searched ${count(files.length, "file")} for ${scope}${remainder}.`);
}
