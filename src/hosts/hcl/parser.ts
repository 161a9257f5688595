// The parser is large, so whatever imports this file is itself imported dynamically, when there is HCL to read.
import grammar from "@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm";
import { Language, type Node, Parser } from "web-tree-sitter";
import runtime from "web-tree-sitter/web-tree-sitter.wasm";

/** A failure gives only a line number, because the text of a configuration may hold a secret. */
export type Parsed<T> = { body: T } | { errorLine: number };

/** Parses HCL's native syntax. The tree is valid only while `read` runs. */
export type Parse = <T>(source: string, read: (root: Node) => T) => Parsed<T>;

/** The grammar rejects a number such as 1e3, which HCL allows. Zeros of the same length keep every position. */
const withoutExponents = (source: string) => source.replace(/\b\d+e[+-]?\d+\b/gi, ({ length }) => "0".repeat(length));

export const loadingParser: Promise<Parse> = Parser.init({ wasmBinary: runtime }).then(async () => {
  const parser = new Parser().setLanguage(await Language.load(grammar));
  return (source, read) => {
    const tree = parser.parse(`${withoutExponents(source)}\n`);
    if (!tree) throw new Error("The HCL parser has no grammar.");
    try {
      return tree.rootNode.hasError ? { errorLine: errorLine(tree.rootNode) } : { body: read(tree.rootNode) };
    } finally {
      tree.delete();
    }
  };
});

function errorLine(node: Node): number {
  const faulty = node.children.find(({ hasError }) => hasError);
  return faulty ? errorLine(faulty) : lineOf(node);
}

/** Lines are counted from 1. */
export const lineOf = (node: Node) => node.startPosition.row + 1;

export const childrenOf = (node: Node, ...types: string[]) =>
  node.namedChildren.filter(({ type }) => types.includes(type));

/** The text comes from the source as given, since the tree's own copy has lost its exponents. */
export const textOf = (node: Node | null | undefined, source: string) =>
  node ? source.slice(node.startIndex, node.endIndex) : "";

/** Lists the arguments or the blocks of a file or a block. */
export const membersOf = (parent: Node, type: "attribute" | "block") =>
  childrenOf(parent, "body").flatMap((body) => childrenOf(body, type));

export function headerOf(block: Node, source: string): { type: string; labels: string[] } {
  const words = childrenOf(block, "identifier", "string_lit");
  const [type = "", ...labels] = words.map((word) => textOf(word, source).replace(/^"|"$/g, ""));
  return { type, labels };
}
