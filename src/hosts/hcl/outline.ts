import type { Node } from "web-tree-sitter";
import { headerOf, lineOf, loadingParser, membersOf, type Parsed, textOf } from "./parser.js";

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

export type Outline = Parsed<Body>;

/** The source must be in HCL's native syntax. No expression is evaluated, and the outline holds no value. */
export async function outlineOf(source: string): Promise<Outline> {
  return (await loadingParser)(source, (root) => bodyOf(root, source));
}

function bodyOf(parent: Node, source: string): Body {
  return {
    arguments: membersOf(parent, "attribute").map((argument) => ({
      name: textOf(argument.firstNamedChild, source),
      line: lineOf(argument),
      keys: argument
        .descendantsOfType("object_elem")
        .map((element) => ({ name: textOf(element.childForFieldName("key"), source), line: lineOf(element) }))
        .filter(({ name }) => /^[A-Za-z_][\w-]*$/.test(name)),
    })),
    blocks: membersOf(parent, "block").map((block) => ({
      ...headerOf(block, source),
      line: lineOf(block),
      ...bodyOf(block, source),
    })),
  };
}
