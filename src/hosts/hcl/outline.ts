// The parser is large, so other files import this one dynamically, when they have HCL to read.
import grammar from "@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm";
import { Language, type Node, Parser } from "web-tree-sitter";
import runtime from "web-tree-sitter/web-tree-sitter.wasm";

/** A name is that of an argument, or an unquoted key in an argument's value. Lines are counted from 1. */
export interface Name {
  name: string;
  line: number;
}

export interface Body {
  arguments: (Name & { keys: Name[] })[];
  blocks: Block[];
}

export interface Block extends Body {
  type: string;
  labels: string[];
  line: number;
}

/** A failure gives only a line number, because the text of a configuration may hold a secret. */
export type Outline = { body: Body } | { errorLine: number };

const loadingParser = Parser.init({ wasmBinary: runtime }).then(async () =>
  new Parser().setLanguage(await Language.load(grammar)),
);

/** The grammar rejects a number such as 1e3, which HCL allows. Zeros of the same length keep every position. */
const withoutExponents = (source: string) => source.replace(/\b\d+e[+-]?\d+\b/gi, ({ length }) => "0".repeat(length));

/** The source must be in HCL's native syntax. No expression is evaluated, and the outline holds no value. */
export async function outlineOf(source: string): Promise<Outline> {
  const tree = (await loadingParser).parse(`${withoutExponents(source)}\n`);
  if (!tree) throw new Error("The HCL parser has no grammar.");
  try {
    return tree.rootNode.hasError ? { errorLine: errorLine(tree.rootNode) } : { body: bodyOf(tree.rootNode, source) };
  } finally {
    tree.delete();
  }
}

const lineOf = (node: Node) => node.startPosition.row + 1;
const childrenOf = (node: Node, ...types: string[]) => node.namedChildren.filter(({ type }) => types.includes(type));
const textOf = (node: Node | null, source: string) => (node ? source.slice(node.startIndex, node.endIndex) : "");

function errorLine(node: Node): number {
  const faulty = node.children.find(({ hasError }) => hasError);
  return faulty ? errorLine(faulty) : lineOf(node);
}

function bodyOf(parent: Node, source: string): Body {
  const members = (type: string) => childrenOf(parent, "body").flatMap((body) => childrenOf(body, type));
  return {
    arguments: members("attribute").map((argument) => ({
      name: textOf(argument.firstNamedChild, source),
      line: lineOf(argument),
      keys: argument
        .descendantsOfType("object_elem")
        .map((element) => ({ name: textOf(element.childForFieldName("key"), source), line: lineOf(element) }))
        .filter(({ name }) => /^[A-Za-z_][\w-]*$/.test(name)),
    })),
    blocks: members("block").map((block) => {
      const header = childrenOf(block, "identifier", "string_lit");
      const [type = "", ...labels] = header.map((word) => textOf(word, source).replace(/^"|"$/g, ""));
      return { type, labels, line: lineOf(block), ...bodyOf(block, source) };
    }),
  };
}
