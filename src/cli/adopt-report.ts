import type { Adoption } from "../adoption/adopt.js";
import type { Remark } from "../adoption/findings.js";
import { printable, quoted } from "../secrets/text.js";
import { counted } from "./output.js";

const section = (title: string, lines: string[]) =>
  lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`), ""] : [];

const remarkLines = (remarks: Remark[]) => remarks.map(({ address, text }) => `${address}: ${text}`);

const notRepeated =
  "The output leaves out the credhub resources that the state has already. " +
  "If it overwrote the file that declares them, restore that file, or the next apply destroys them.";

const useTheBridge =
  'If an argument that takes a secret has no write-only form, add one with "credhub-tf bridge". ' +
  "Only where that cannot, use a data source with plaintext_in_state = true.";

function closingLines({ replaced, left }: Adoption): string[] {
  if (replaced.length === 0) {
    return left.length > 0
      ? ["Nothing can be taken over yet."]
      : ["The state has no password, key, certificate or KV secret of the random, tls or vault provider."];
  }
  const hasModules = replaced.some(({ address }) => address.startsWith("module."));
  return [
    `Replaces ${counted(replaced.length, "block")}. Nothing has been written. ` +
      "Add the output to the root module, and credhub to its required_providers.",
    '"validate" then finds the references that state does not show. Apply only a plan that says "0 to destroy".',
    ...(replaced.some(({ usedBy }) => usedBy.length > 0) ? [useTheBridge] : []),
    "Every other state or workspace that uses these " +
      `blocks${hasModules ? " or modules" : ""} needs a run of its own before its next apply.`,
  ];
}

/** The report goes to standard error, so that standard output can be saved as a file. */
export function printAdoptReport(adoption: Adoption): void {
  const { replaced, left, notes, created, exposed, unsearched, hasOurResources } = adoption;
  const references = replaced
    .filter(({ usedBy }) => usedBy.length > 0)
    .flatMap(({ address, usedBy, rewrites }) => [
      `${address}, used by ${usedBy.join(", ")}`,
      ...rewrites.map(([attribute, expression]) => `  .${attribute} -> ${expression}`),
    ]);
  const lines = [
    ...section(
      "Delete these blocks:",
      replaced.map(({ address, by }) => `${address} -> ${by.join(", ")}`),
    ),
    ...section("Rewrite these references:", references),
    ...section("The apply creates these secrets, from values that only the state holds:", created.map(quoted)),
    ...section("Check these differences:", remarkLines(notes)),
    ...section(
      "Keep these blocks, which cannot be taken over. Deleting one destroys what it holds:",
      remarkLines(left),
    ),
    ...section("State also holds a secret in these places, until you change them:", remarkLines(exposed)),
    ...section("These secrets were not searched. A generated value in one will not follow a rotation:", unsearched),
    ...closingLines(adoption),
    ...(hasOurResources ? [notRepeated] : []),
  ];
  console.error(lines.map(printable).join("\n"));
}
