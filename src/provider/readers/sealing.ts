import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute } from "../../framework/schema.js";
import { Dynamic, mapValues } from "../../framework/values.js";
import { readModules } from "../../hosts/hcl/modules.js";
import { assignments, block, Expression } from "../../hosts/hcl/write.js";
import { sealedHint } from "../../secrets/sealed-hint.js";
import { printable } from "../../secrets/text.js";
import { type Kind, kinds, type SecretPart } from "./kinds.js";
import type { SealedUse } from "./sealed-uses.js";
import type { SealedSource } from "./sealed-values.js";

export function sealedAttribute(kind: Kind, part: SecretPart) {
  return attribute
    .dynamic(
      `${part.attribute.spec.description} Sealed unless \`plaintext_in_state\` is true. ${sealedHint(kind.name)}`,
    )
    .computed()
    .sensitive();
}

/**
 * A nested object converts to no string, list or map of strings, so wiring it into an argument fails the plan.
 * A null or a bare fingerprint would be applied as somebody's password instead.
 */
export function sealed(kind: Kind, fingerprint: string | null): Dynamic {
  return new Dynamic(["object", { sealed: ["object", { fingerprint: "string", hint: "string" }] }], {
    sealed: { fingerprint, hint: sealedHint(kind.name) },
  });
}

const secretParts = new Map(kinds.map((kind) => [`credhub_${kind.name}`, Object.keys(kind.secretParts)]));

/** The groups are a data source's type, and after its label any index and any attribute. */
const reference =
  /\bdata\s*\.\s*(credhub_\w+)\s*\.\s*[\w-]+(?=(\[(?:[^[\]]|\[[^[\]]*\])*\]|\.[*\d]+)?(?:\.([\w-]+))?)/g;

/** A text is harmless if each of its references to one of our data sources goes straight to a public attribute. */
export function mayUseSealedPart(text: string): boolean {
  return [...text.matchAll(reference)].some(([, type = "", index = "", name]) =>
    secretParts.get(type)?.some((part) => name === undefined || name === part || index.includes(`"${part}`)),
  );
}

/** Searches the configuration whose root module is in `root`. The parser is loaded only if the text gives cause. */
export async function sealedUsesIn(root: string, isPlaintextByDefault = false) {
  const sources = readModules(root);
  const modulesWith = (test: (text: string) => boolean) =>
    [...sources].flatMap(([key, { files }]) => (files.some(({ text }) => test(text)) ? key : []));
  const maySeal = !isPlaintextByDefault || modulesWith((text) => /plaintext_in_state\W+false/.test(text)).length > 0;
  const suspects = maySeal ? modulesWith(mayUseSealedPart) : [];
  if (suspects.length === 0) return { uses: [], unreadable: [] };
  const { findSealedUses } = await import("./sealed-uses.js");
  const { uses, unreadable } = await findSealedUses({ root, sources, suspects, secretParts });
  return { uses, unreadable: unreadable.filter(({ file }) => mayUseSealedPart(file.text)) };
}

/**
 * Hosts have no storable value that `jsonencode` and `try` refuse, so the configuration itself is searched for uses of
 * a sealed part. The provider does so when it is configured, since a plan makes no call for a data source whose read it
 * puts off until apply.
 */
export async function refuseSealedUses(isPlaintextByDefault: boolean, report: Diagnostics): Promise<void> {
  const { uses, unreadable } = await sealedUsesIn(".", isPlaintextByDefault);
  for (const use of uses) report.error("A sealed secret is used", describeUse(use));
  for (const { file, line } of unreadable) {
    report.error(
      "A file cannot be checked for sealed secrets",
      `${printable(file.path)} may use a data source's sealed secret, and the provider cannot read it at or after ` +
        `line ${line}. Move the block there to a file of its own, and please report this.`,
    );
  }
}

function ephemeralBlock({ type, label, repeatedBy }: SealedSource): string {
  const address = `data.${type}.${label}`;
  const repeated: Record<string, Record<string, string>> = {
    count: { count: `length(${address})`, cred_id: `${address}[count.index].id` },
    for_each: { for_each: `{ for key, found in ${address} : key => found.id }`, cred_id: "each.value" },
  };
  const expressions = repeated[repeatedBy ?? ""] ?? { cred_id: `${address}.id` };
  return block(["ephemeral", type, label], assignments(mapValues(expressions, (text) => new Expression(text))));
}

/** Hosts wrap the lines of a message, but leave indented ones as they are. */
function describeUse({ source, part, file, line }: SealedUse): string {
  const { type, label, secretParts, repeatedBy } = source;
  const address = `${type}.${label}${repeatedBy ? "[…]" : ""}`;
  const used = part
    ? `data.${address}.${part}, which holds a sealed object in place of the secret`
    : `all of data.${address}, whose ${secretParts[0]} holds a sealed object in place of the secret. ` +
      "Name the attributes that you need";
  return (
    `${printable(`${file}:${line}`)} uses ${used}. For the secret, add this block beside the data source, ` +
    `and use ephemeral.${address}.${part ?? secretParts[0]}:\n\n${ephemeralBlock(source).replace(/^/gm, "  ")}\n\n` +
    'If the argument has no write-only form, add one with "credhub-tf bridge". ' +
    "Failing that, set plaintext_in_state = true on the data source, " +
    "which saves the secret in state."
  );
}
