// This file decides which of a file's hits are findings.
import type { Hit } from "./files.js";
import { type Place, pathText, typeIn } from "./places.js";
import type { Sought, Target } from "./secrets.js";

export type Reason = "stored" | "private_key" | "secret_attribute" | "sensitive";

export interface Finding extends Place, Pick<Hit<Sought>, "remedy"> {
  reason: Reason;
  encodings: string[];
  /** Only a value that the store holds has a target. */
  target?: Target;
}

/** These data sources only repeat the outputs of another state, and have the arguments to reach it in `config`. */
const outputReaders = ["data.terraform_remote_state", "data.tfe_outputs"];

/**
 * A sealed object is misplaced where it would be used as if it were the secret. It belongs in our own data sources, and
 * does no harm in an output, a variable or a trigger, where only its fingerprint matters.
 */
export function isMisplaced({ address, attribute, section }: Place): boolean {
  const type = typeIn(address);
  const isConfiguration = section.startsWith("tfconfig") || section === "configuration";
  if (isConfiguration || attribute[0] === "triggers_replace") return false;
  if (outputReaders.includes(type)) return attribute[0] === "config";
  return !/^(data\.credhub_.*|output|var|provider|)$/.test(type);
}

const instanceKey = /\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g;

/**
 * Lists the entries of --allow that would waive a place: its address, with or without instance keys, and then any start
 * of its attribute. A type or a module alone waives nothing, since it would cover blocks that are yet to be written.
 */
function waiversOf({ section, address, attribute }: Place): string[] {
  const instance = address.replace(/ \(deposed \w+\)$/, "") || section;
  const addresses = [
    instance,
    instance.replace(new RegExp(`${instanceKey.source}$`), ""),
    instance.replace(instanceKey, ""),
  ];
  const paths = ["", ...attribute.map((_, depth) => pathText(attribute.slice(0, depth + 1)).replace(/^(?!\[)/, "."))];
  return addresses.flatMap((start) => paths.map((path) => start + path));
}

function asFinding(hit: Hit<Sought>): Finding | undefined {
  if ("reason" in hit) return { ...hit, encodings: [] };
  const { target, ...place } = hit;
  if (target === "private_key") return { ...place, reason: target };
  return typeof target === "string" || target.ignored ? undefined : { ...place, reason: "stored", target };
}

const overlap = (a: Place, b: Place) =>
  a.address === b.address &&
  a.section === b.section &&
  a.attribute.every((step, depth) => depth >= b.attribute.length || String(step) === String(b.attribute[depth]));

const precedence: Reason[] = ["stored", "private_key", "secret_attribute", "sensitive"];

/** One value is often stored, a key and marked all at once. Only the reason that says most about it is kept. */
function withoutRepeats(findings: Finding[]): Finding[] {
  const byObject = new Map<string, Finding[]>();
  const rank = ({ reason }: Finding) => precedence.indexOf(reason);
  return findings
    .toSorted((a, b) => rank(a) - rank(b))
    .filter((finding) => {
      const key = `${finding.section} ${finding.address}`;
      const kept = byObject.get(key) ?? [];
      const repeats = (other: Finding) => other.reason !== finding.reason && overlap(other, finding);
      if (finding.reason !== "stored" && kept.some(repeats)) return false;
      kept.push(finding);
      return byObject.set(key, kept);
    });
}

/** `used` gains each entry of `allow` that waives something. */
export function sortOut(hits: Hit<Sought>[], allow: ReadonlySet<string>, used: Set<string>) {
  const allowed: Place[] = [];
  function stands(place: Place): boolean {
    const waivers = allow.size > 0 ? waiversOf(place).filter((waiver) => allow.has(waiver)) : [];
    for (const waiver of waivers) used.add(waiver);
    if (waivers.length > 0) allowed.push(place);
    return waivers.length === 0;
  }
  const sealed = hits.filter((hit) => "target" in hit && hit.target === "sealed" && isMisplaced(hit)).filter(stands);
  // A sealed object passes its mark on to whatever is made of it.
  const isSealed = (finding: Finding) => finding.reason === "sensitive" && sealed.some((hit) => overlap(hit, finding));
  const findings = hits.flatMap((hit) => asFinding(hit) ?? []).filter((finding) => !isSealed(finding));
  return { findings: withoutRepeats(findings.filter(stands)), sealed, allowed };
}
