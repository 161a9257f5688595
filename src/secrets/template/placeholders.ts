// Tells placeholders from other text in double brackets. The syntax is that of BOSH, plus Concourse's quoted names.

export interface Placeholder {
  /** The whole placeholder as it was written, for messages. */
  written: string;
  /** The name is relative unless it starts with a slash. */
  name: string;
  /** The keys lead into a structured value, through maps and through positions in lists. */
  keys: string[];
  /** Says what is wrong with text that was meant as a placeholder, but is none. */
  fault?: string | undefined;
}

/** Pieces are literal text and placeholders, in their order. No literal is empty. */
export type Pieces = (string | Placeholder)[];

export const isPlaceholder = (piece: Pieces[number]) => typeof piece !== "string";

/** Text needs rewriting if it holds a placeholder or an escape. */
export const needsRewriting = (text: string, pieces: Pieces) => pieces.some(isPlaceholder) || pieces.join("") !== text;

const nameCharacter = String.raw`[-/.@\w\p{L}\p{M}]`;
const quotedName = /"[^"\n]+"/g;
const reference = new RegExp(`^(?:${nameCharacter}|${quotedName.source})+$`, "u");
const innerBrackets = /\(\([^()]+\)\)/g;

export const doubleBrackets = String.raw`\(\((?:[^()]|${innerBrackets.source}){1,2100}\)\)`;
// A missing bracket is recognised only where a value ends its line, since code is full of unbalanced brackets.
const lastOnLine = String.raw`(?=["',]?[ \t]*$)`;
const unclosed = String.raw`\(\(!*${nameCharacter}{1,2048}\)${lastOnLine}`;
const unopened = String.raw`\((?<=^(?:[^(\n]{0,200}[:=] ?["']?)?\()!*${nameCharacter}{1,2048}\)\)${lastOnLine}`;
const candidates = new RegExp(`(${doubleBrackets}|${unclosed}|${unopened})`, "mu");

export function piecesOf(text: string): Pieces {
  // The pattern has one group, so a split puts each candidate at an odd position.
  return text
    .split(candidates)
    .flatMap((part, position, parts) => (position % 2 ? readCandidate(part, parts[position - 1] ?? "") : part))
    .filter((piece) => piece !== "");
}

function readCandidate(written: string, before: string): Pieces {
  const [, open = "", inside = "", close = ""] = /^(\(\(?)(.*?)(\)\)?)$/s.exec(written) ?? [];
  const asText = (text: string) => [open, ...(text.includes("((") ? piecesOf(text) : [text]), close];
  // BOSH allows one "!", which means nothing. Two are our escape.
  const body = inside.trim().replace(/^!+/, "");
  if (!isMeantAsPlaceholder(body.replace(innerBrackets, "x"), before)) return asText(inside);
  if (inside.trim().startsWith("!!")) return asText(inside.replace("!!", ""));

  const segments = [...`.${body}`.matchAll(/\.((?:[^."]|"[^"]*")*)/g)];
  const [name = "", ...keys] = segments.map(([, segment = ""]) => segment.replaceAll('"', ""));
  const fault = open + close === "(())" ? faultOf(body, inside) : "lacks a bracket.";
  return [{ written, name, keys, fault }];
}

// A mistyped name may hold a source, a subscript, a stray quote, an invisible character or blanks beside a dot.
const nameLike = new RegExp(String.raw`^(?:${nameCharacter}|[:"“”\p{Cf}]|\[(?:\d+|x)\])+$|^/\w\S*$`, "u");
// These are a shell's decrement, a URL, a scope operator, and a variable that Concourse sets during a build.
const otherSyntax = /^--|--$|:\/\/|::|^\.:/;
const shellArithmetic = /^[\w-][-/\w[\]]*$/;

function isMeantAsPlaceholder(body: string, before: string): boolean {
  if (before.endsWith("$") && shellArithmetic.test(body)) return false;
  const unquoted = body
    .replace(quotedName, "x")
    .split(".")
    .map((segment) => segment.trim())
    .join(".");
  return /\p{L}/u.test(unquoted) && nameLike.test(unquoted) && !otherSyntax.test(unquoted);
}

function faultOf(body: string, inside: string): string | undefined {
  const unquoted = body.replace(quotedName, "x");
  if (body.includes("((")) return "has a placeholder inside it. Build the name with Terraform's own interpolation.";
  if (inside.includes("\n")) return "has a line break inside it.";
  if (unquoted.includes(":")) return "names a var source. Remove the source, or put quotes around a name with a colon.";
  if (unquoted.includes("[")) return "has a subscript. Write a key or a position after a dot, as in ((list.0)).";
  if (reference.test(body)) return undefined;
  return "has a stray character. Remove it, or put straight double quotes around the name that holds it.";
}
