import { gapLines, type Report, secretLabel } from "../scan/report.js";
import { counted, printTable } from "./output.js";

const placeCells = ({ file, section, address, attribute }: Report["sealed"][number]) => [
  section ? `${file} (${section})` : file,
  address ?? "-",
  attribute ?? "-",
];

export function printScanReport(report: Report): void {
  const { files, checked, findings, sealed } = report;
  if (findings.length > 0) {
    printTable(
      ["FILE", "ADDRESS", "ATTRIBUTE", "SECRET", "VERSION", "FORM"],
      findings.map((finding) => [...placeCells(finding), secretLabel(finding), finding.status, finding.form]),
    );
    console.log();
  }
  if (sealed.length > 0) {
    console.log("These were given a sealed object in place of a secret. Read the secret with an ephemeral resource:");
    printTable(["FILE", "ADDRESS", "ATTRIBUTE"], sealed.map(placeCells));
    console.log();
  }
  const gaps = gapLines(report);
  if (gaps.length > 0) console.log(`Not checked:\n${gaps.join("\n")}\n`);

  const found = new Set(findings.map(({ secret }) => secret)).size;
  const results = [
    found > 0 && `${counted(found, "secret")} in ${counted(findings.length, "place")}`,
    sealed.length > 0 && `a sealed object in ${counted(sealed.length, "place")}`,
  ];
  const verdict = `Found ${results.filter(Boolean).join(", and ") || "nothing"}`;
  const scope = `${counted(checked.versions, "version")} of ${counted(checked.secrets, "secret")}`;
  const remainder = gaps.length > 0 ? `; ${gaps.length} not checked` : "";
  console.log(`${verdict}. Searched ${counted(files.length, "file")} for ${scope}${remainder}.`);
}
