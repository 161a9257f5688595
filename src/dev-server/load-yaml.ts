import { isNumber } from "lossless-json";
import { LineCounter, parseDocument, visit } from "yaml";
import { exceedsDepth, type Json, JsonError, maxJsonDepth, parseNumber } from "../secrets/json.js";

const needsQuotes = "put quotes around text that starts with a symbol";
const causes: Record<string, string> = {
  DUPLICATE_KEY: "a key is repeated",
  MULTIPLE_DOCS: "a second document starts",
  TAB_AS_INDENT: "indent with spaces, not tabs",
  TAG_RESOLVE_FAILED: needsQuotes,
  BAD_SCALAR_START: needsQuotes,
};

/** `credhub export` leaves a password such as 12e4567 without quotes, because Go cannot read it as a number. */
const overflowsInGo = (source: string, value: number) =>
  /^0[xo]/.test(source) ? value >= 2 ** 64 : /\d/.test(source) && !Number.isFinite(value);

/**
 * As in `parseJson`, numbers stay exact and a fault is a `JsonError`. The library's own messages quote the text, so
 * only their codes are used.
 */
export function parseYaml(text: string, envelopeDepth: number): Json {
  const lineCounter = new LineCounter();
  const invalid = (offset: number, cause: string) =>
    new JsonError(`is not valid YAML (at line ${lineCounter.linePos(offset).line}: ${cause})`);
  const options = { lineCounter, prettyErrors: false, stringKeys: true, resolveKnownTags: false };
  const document = parseDocument(text, options);
  // A warning means that part of the text would be dropped, such as a password that reads as a tag.
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw invalid(fault.pos[0], causes[fault.code] ?? "check the indentation and the quotes");

  visit(document, {
    Alias(_key, alias) {
      if (!alias.resolve(document)) throw invalid(alias.range?.[0] ?? 0, needsQuotes);
    },
    Scalar(_key, scalar) {
      const { value, source = "", range } = scalar;
      if (typeof value !== "number") return;
      if (overflowsInGo(source, value)) scalar.value = source;
      else if (isNumber(source)) scalar.value = parseNumber(source);
      else throw invalid(range?.[0] ?? 0, "write the number as JSON does, or put quotes around it");
    },
  });

  let json: Json;
  try {
    json = document.toJS();
  } catch {
    throw new JsonError("uses too many YAML aliases");
  }
  if (exceedsDepth(json, maxJsonDepth + envelopeDepth))
    throw new JsonError(`is nested more than ${maxJsonDepth} levels deep`);
  return json;
}
