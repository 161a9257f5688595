import type { Place } from "./places.js";

// No parser: this only names a place, from the layout that `fmt` gives. The caller also searches the file as a whole.

const prefixes = new Map([
  ["resource", []],
  ["variable", ["var"]],
]);

function blockAddress(line: string): string | undefined {
  const [, kind, labels = ""] = /^([a-z]+)((?: +"[\w-]+"){0,2}) *\{/.exec(line) ?? [];
  return kind && [...(prefixes.get(kind) ?? [kind]), ...(labels.match(/[\w-]+/g) ?? [])].join(".");
}

/** Cuts a file in a plan's copy of the configuration at each block and argument. */
export function* statements(entryName: string, source: string): Generator<{ place: Place; text: string }> {
  const moduleKey = /^tfconfig\/m-([^/]+)\//.exec(entryName)?.[1];
  const modules = moduleKey?.split(".").map((name) => `module.${name}`) ?? [];
  let place: Place = { section: `${entryName}:1`, address: "", attribute: [] };
  let text = "";
  let heredoc: string | undefined;

  for (const [index, line] of source.split("\n").entries()) {
    // A line of a heredoc is data, and maybe part of a secret, whatever it looks like.
    const block = heredoc ? undefined : blockAddress(line);
    const argument = heredoc ? undefined : /^\s+([A-Za-z_][\w-]*) *=(?!=)/.exec(line)?.[1];
    if (block || argument) {
      yield { place, text };
      const address = block ? [...modules, block].join(".") : place.address;
      place = { section: `${entryName}:${index + 1}`, address, attribute: argument ? [argument] : [] };
      text = "";
    }
    text += `${line}\n`;
    if (!heredoc) heredoc = /<<-?([\w-]+)\r?$/.exec(line)?.[1];
    else if (line.trim() === heredoc) heredoc = undefined;
  }
  yield { place, text };
}
