import { nameInStagedId } from "../managed/stages.js";
import { isStale, type PinRow, type PinsReport, type StateRow } from "../scan/pins/report.js";
import { wholeIdOf } from "../secrets/owned-keys.js";
import { ownerOfNext } from "../secrets/reserved-names.js";
import { printable, quoted } from "../secrets/text.js";
import type { Rules } from "../stores/store.js";
import { printTable, roughDuration, totals, withKeys } from "./output.js";

const sourceText = (source: string) => (source === "-" ? "standard input" : printable(source));

const secretText = ({ secret, keys }: PinRow) => withKeys(secret, keys);

function statusText({ status, behind_since, chosen_by }: PinRow, now: number): string {
  if (behind_since) return `behind for ${roughDuration(now - Date.parse(behind_since))}`;
  return status === "chosen" ? `chosen by ${chosen_by}` : status;
}

function versionText(id: string, { versionLabel, nameInId }: Rules): string {
  const wholeId = wholeIdOf(id);
  if (nameInStagedId(id)) return `staged …${wholeId.slice(-8)}`;
  // Format 2 numbered staged versions apart from the secret's own.
  const isStaged = ownerOfNext(nameInId(wholeId) ?? "") !== undefined;
  return `${isStaged ? "staged " : ""}${versionLabel(wholeId) ?? `…${id.slice(-8)}`}`;
}

export function printPins({ states, counts }: PinsReport, rules: Rules, now: number): void {
  const label = (id: string | null) => (id === null ? "-" : versionText(id, rules));
  for (const { source, pins } of states) {
    console.log(`${sourceText(source)}${pins.length === 0 ? ": no pins" : ""}`);
    const rows = pins.map((pin) => [
      `  ${pin.address}`,
      secretText(pin),
      label(pin.held),
      label(pin.current),
      statusText(pin, now),
    ]);
    if (rows.length > 0) printTable(["  ADDRESS", "SECRET", "HELD", "CURRENT", "STATUS"], rows);
    console.log();
  }
  console.log(`Pins: ${totals(counts) || "none"}.`);
  for (const { source } of states.filter(({ pins }) => pins.some(isStale))) console.log(`Stale: ${sourceText(source)}`);
}

const providersOf = ({ pins }: StateRow) => [...new Set(pins.flatMap(({ provider }) => provider ?? []))];

/** Says why pins are unchecked, and where a version may only seem gone. Each thing is said once. */
export function printDoubts({ states }: PinsReport): void {
  const unchecked = states.flatMap(({ pins }) => pins.filter(({ reason }) => reason));
  const mixed = states.filter((state) => providersOf(state).length > 1);
  const lines = [
    ...unchecked.map((pin) => `Not checked: ${quoted(secretText(pin))}. ${pin.reason}`),
    ...mixed
      .filter(({ pins }) => pins.some(({ status }) => status === "gone"))
      .map(
        (state) =>
          `${quoted(state.source)} uses the providers ${providersOf(state).map(quoted).join(", ")}. ` +
          "A version that another server holds looks gone here; choose this server's with --provider.",
      ),
  ];
  for (const line of new Set(lines)) console.error(line);
}
