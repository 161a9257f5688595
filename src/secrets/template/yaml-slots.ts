// This file loads the YAML library. Code on the plugin's start-up path must reach it by dynamic import().
import { CST, isMap, isScalar, Lexer, parseAllDocuments, visit } from "yaml";
import { maxJsonDepth } from "../json.js";
import { lineAt, type Slot, TemplateError } from "./outline.js";
import { needsRewriting, type Pieces, piecesOf } from "./placeholders.js";

// The failsafe schema is enough, since only strings are replaced and no scalar needs a type. The library's check for
// repeated keys is off, because it takes quadratic time.
const options = { schema: "failsafe", uniqueKeys: false, prettyErrors: false } as const;

// `trimEnd()` is not used, because it also removes characters that are no blanks in YAML. The look-behind keeps the
// search linear.
const trailingBlanks = /(?<![ \t\r\n])[ \t\r\n]+$/;

const advice: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces, not tabs.",
  BAD_SCALAR_START: "Put quotes around text that starts with a symbol.",
  RESOURCE_EXHAUSTION: "Nest it less deeply.",
};

export function yamlSlots(text: string): Slot[] {
  requireShallowBrackets(text);
  const slots: Slot[] = [];
  const keysByMap = new Map<unknown, Pieces[]>();
  for (const document of parseAllDocuments(text, options)) {
    const [fault] = document.errors;
    // The library's own messages quote the text, so only their codes are used.
    if (fault) {
      const next = advice[fault.code] ?? "Check the indentation and the quotes.";
      throw new TemplateError(`The template is not valid YAML (at line ${lineAt(text, fault.pos[0])}). ${next}`);
    }
    visit(document, (role, node, ancestors) => {
      if (isMap(node)) keysByMap.set(node, []);
      if (!isScalar(node) || !node.range) return;
      const pieces = piecesOf(node.source ?? "");
      const keysOfMap = role === "key" ? keysByMap.get(ancestors.at(-2)) : undefined;
      keysOfMap?.push(pieces);
      // A block scalar's range takes in its last line break, which the next line needs.
      const [start, valueEnd] = node.range;
      const end = start + text.slice(start, valueEnd).replace(trailingBlanks, "").length;
      if (needsRewriting(node.source ?? "", pieces)) slots.push({ start, end, pieces, keysOfMap });
    });
  }
  return slots;
}

/**
 * Depth is checked with the lexer first, because it can stop early, while the parser takes many seconds over a template
 * that is all brackets.
 */
function requireShallowBrackets(text: string): void {
  let depth = 0;
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token);
    if (type === "flow-map-start" || type === "flow-seq-start") depth++;
    if (type === "flow-map-end" || type === "flow-seq-end") depth--;
    if (depth > maxJsonDepth)
      throw new TemplateError(`The template is nested more than ${maxJsonDepth} levels deep. Nest it less deeply.`);
  }
}
