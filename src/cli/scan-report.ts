import { gapLines, type Report, secretLabel } from "../scan/report.js";
import { printable } from "../secrets/text.js";
import { counted, printTable } from "./output.js";

type Finding = Report["findings"][number];

const placeHeader = ["FILE", "ADDRESS", "ATTRIBUTE"];
const placeCells = ({ file, section, address, attribute }: Report["sealed"][number]) => [
  section ? `${file} (${section})` : file,
  address ?? "-",
  attribute ?? "-",
];

const reasons: Record<Finding["reason"], string> = {
  stored: "a stored secret",
  private_key: "a private key",
  secret_attribute: "a secret",
  sensitive: "a sensitive value",
};

const notes: Partial<Record<Finding["remedy"], string>> = {
  adopt: '"credhub-tf adopt STATE" prints the blocks that take these secrets over.',
  twin: "A name that ends in _wo is the argument's write-only twin. Give it the value of an ephemeral resource.",
  bridge: "The bridge gives an argument a write-only twin. If the provider computes the value, encrypt the state.",
};

function printSection(title: string, header: string[], rows: string[][]): void {
  if (rows.length === 0) return;
  if (title) console.log(title);
  printTable([...placeHeader, ...header], rows);
  console.log();
}

function printLines(lines: string[]): void {
  if (lines.length > 0) console.log(`${lines.join("\n")}\n`);
}

export function printScanReport(report: Report): void {
  const { offline, files, checked, findings, sealed, allowed } = report;
  const stored = findings.filter(({ reason }) => reason === "stored");
  const others = findings.filter(({ reason }) => reason !== "stored");
  printSection(
    "",
    ["SECRET", "VERSION", "FORM", "WAY OUT"],
    stored.map((each) => [...placeCells(each), secretLabel(each), each.status ?? "-", each.form, each.advice]),
  );
  printSection(
    "",
    ["HOLDS", "WAY OUT"],
    others.map((each) => [...placeCells(each), reasons[each.reason], each.advice]),
  );
  printLines([...new Set(findings.flatMap(({ remedy }) => notes[remedy] ?? []))]);
  printSection(
    "These were given a sealed object in place of a secret. Read the secret with an ephemeral resource:",
    [],
    sealed.map(placeCells),
  );
  printSection("Waived by --allow:", [], allowed.map(placeCells));
  printLines(report.unused_allows.map((entry) => `--allow ${printable(entry)} waives nothing.`));
  const closed = offline ? files.filter(({ encrypted }) => encrypted) : [];
  printLines(closed.map(({ file }) => `${printable(file)} is encrypted.`));
  const gaps = gapLines(report);
  if (gaps.length > 0) printLines(["Not checked:", ...gaps]);

  const results = [
    stored.length > 0 &&
      `${counted(new Set(stored.map(({ secret }) => secret)).size, "secret")} in ${counted(stored.length, "place")}`,
    others.length > 0 && `${stored.length > 0 ? "other " : ""}secret values in ${counted(others.length, "place")}`,
    sealed.length > 0 && `a sealed object in ${counted(sealed.length, "place")}`,
  ];
  const verdict = `Found ${results.filter(Boolean).join(", and ") || "nothing"}`;
  const scope = offline
    ? "offline"
    : `for ${counted(checked.versions, "version")} of ${counted(checked.secrets, "secret")}`;
  const remainder = [
    gaps.length > 0 && `; ${gaps.length} not checked`,
    closed.length > 0 && `; ${closed.length} encrypted`,
  ];
  const searched = counted(files.length - closed.length, "file");
  console.log(`${verdict}. Searched ${searched} ${scope}${remainder.filter(Boolean).join("")}.`);
}
