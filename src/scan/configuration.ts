import type { Block, Body, Name } from "../hosts/hcl/outline.js";
import { quoted } from "../secrets/text.js";
import { FormatError } from "./format-error.js";
import type { Matcher } from "./matcher.js";
import type { Place } from "./places.js";
import type { ZipEntry } from "./plan-file.js";
import type { Sighting } from "./search.js";

interface Statement {
  place: Place;
  text: string;
}

/**
 * A larger file is not parsed, because a syntax tree takes many times the memory of its source, and serves only to name
 * a place.
 */
const maxParsedBytes = 2 ** 20;

const addressPrefixes = new Map([
  ["resource", []],
  ["variable", ["var"]],
]);

const addressOf = ({ type, labels }: Block) => [...(addressPrefixes.get(type) ?? [type]), ...labels];

const namesIn = (body: Body): Name[] => [
  ...body.arguments.flatMap((argument) => [argument, ...argument.keys]),
  ...body.blocks.flatMap(namesIn),
];

/**
 * A file in a plan's copy of the configuration is cut at each line that starts a block, an argument or a key, so that a
 * finding can name its line. A file that is too large, or is not in HCL's native syntax, has no statements, so the
 * caller must search the whole file too.
 */
async function statementsIn(entryName: string, bytes: Buffer): Promise<Statement[]> {
  if (bytes.length > maxParsedBytes || entryName.endsWith(".json")) return [];
  const source = bytes.toString();
  const { outlineOf } = await import("../hosts/hcl/outline.js");
  const outline = await outlineOf(source);
  if ("errorLine" in outline) return [];

  const moduleKey = /^tfconfig\/m-([^/]+)\//.exec(entryName)?.[1];
  const modules = moduleKey?.split(".").map((name) => `module.${name}`) ?? [];
  const starts = outline.body.blocks
    .flatMap((block) => {
      const address = [...modules, ...addressOf(block)].join(".");
      const names = namesIn(block).map(({ name, line }) => ({ line, address, attribute: [name] }));
      return [{ line: block.line, address, attribute: [] }, ...names];
    })
    .sort((a, b) => a.line - b.line)
    .filter(({ line }, index, all) => line !== all[index - 1]?.line);

  const lines = source.split("\n");
  const preamble = { line: 1, address: "", attribute: [] };
  return [preamble, ...starts].map(({ line, address, attribute }, index) => ({
    place: { section: `${entryName}:${line}`, address, attribute },
    text: lines.slice(line - 1, (starts[index]?.line ?? Infinity) - 1).join("\n"),
  }));
}

/**
 * A source is any entry of a plan other than its changes and its states, and is usually a configuration file. A match
 * that lies in no single statement is reported for the file as a whole.
 */
export async function searchSource<T>(entryName: string, bytes: Buffer, matcher: Matcher<T>): Promise<Sighting<T>[]> {
  const matches = matcher.find(bytes);
  if (matches.length === 0) return [];
  const placed = (await statementsIn(entryName, bytes)).flatMap(({ place, text }) =>
    matcher.find(text).map((match) => ({ ...match, ...place })),
  );
  const targets = new Set(placed.map(({ target }) => target));
  const unplaced = matches.filter(({ target }) => !targets.has(target));
  return [...placed, ...unplaced.map((match) => ({ ...match, section: entryName, address: "", attribute: [] }))];
}

/** A plan saves the value of every variable, and only its copy of the root module says which are sensitive. */
export async function sensitiveVariablesIn(entries: ZipEntry[]): Promise<string[]> {
  const files = entries
    .filter(({ name }) => name.startsWith("tfconfig/m-/"))
    .map(({ name, read }) => ({
      path: name,
      text: read()
        .toString()
        .replace(/^\uFEFF/, ""),
    }))
    .filter(({ text }) => /\bvariable\b/.test(text) && /\bsensitive"?\s*[=:]/.test(text));
  if (files.length === 0) return [];
  const [{ blocksOf }, { loadingParser }] = await Promise.all([
    import("../hosts/hcl/blocks.js"),
    import("../hosts/hcl/parser.js"),
  ]);
  const parse = await loadingParser;
  return files.flatMap((file) => {
    const parsed = blocksOf(parse, file);
    if ("errorLine" in parsed) {
      throw new FormatError(
        `Its ${quoted(file.path)} cannot be read at or after line ${parsed.errorLine}, so a sensitive variable could ` +
          'be overlooked. Scan the output of "show -json" instead.',
      );
    }
    return parsed.body.flatMap(({ type, labels, arguments: settings }) => {
      const marks = settings.filter(({ name }) => name === "sensitive");
      const isMarked = marks.some(({ value }) => value.is !== "literal" || String(value.value) !== "false");
      return type === "variable" && isMarked ? labels : [];
    });
  });
}
