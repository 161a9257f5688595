import { gapLines, type Report, secretLabel } from "../scan/report.js";
import { printTable } from "./output.js";

const counted = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function printScanReport(report: Report): void {
  const { files, checked, findings } = report;
  if (findings.length > 0) {
    printTable(
      ["FILE", "ADDRESS", "ATTRIBUTE", "SECRET", "VERSION", "FORM"],
      findings.map((finding) => [
        finding.section ? `${finding.file} (${finding.section})` : finding.file,
        finding.address ?? "-",
        finding.attribute ?? "-",
        secretLabel(finding),
        finding.status,
        finding.form,
      ]),
    );
    console.log();
  }
  const gaps = gapLines(report);
  if (gaps.length > 0) console.log(`Not checked:\n${gaps.join("\n")}\n`);

  const found = new Set(findings.map(({ secret }) => secret)).size;
  const verdict =
    found > 0 ? `Found ${counted(found, "secret")} in ${counted(findings.length, "place")}` : "Found nothing";
  const scope = `${counted(checked.versions, "version")} of ${counted(checked.secrets, "secret")}`;
  const remainder = gaps.length > 0 ? `; ${gaps.length} not checked` : "";
  console.log(`${verdict}. Searched ${counted(files.length, "file")} for ${scope}${remainder}.`);
}
