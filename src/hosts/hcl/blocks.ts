// This file reads a configuration file, in either syntax, as blocks whose arguments are expressions.
import type { Node } from "web-tree-sitter";
import { type Expression, ExpressionReader, literal, templateOf } from "./expressions.js";
import type { SourceFile } from "./modules.js";
import { childrenOf, headerOf, lineOf, membersOf, type Parse, type Parsed, textOf } from "./parser.js";

export interface Argument {
  name: string;
  value: Expression;
  /** The value as it is written. It may hold a secret, so no message quotes it. */
  source: string;
  file: string;
  line: number;
}

export interface Block {
  type: string;
  labels: string[];
  arguments: Argument[];
  blocks: Block[];
}

export function blocksOf(parse: Parse, file: SourceFile): Parsed<Block[]> {
  return file.path.endsWith(".json") ? jsonBlocks(parse, file) : parse(file.text, (root) => nativeBlocks(root, file));
}

function nativeBlocks(parent: Node, file: SourceFile): Block[] {
  const reader = new ExpressionReader(file.text);
  return membersOf(parent, "block").map((block) => ({
    ...headerOf(block, file.text),
    arguments: membersOf(block, "attribute").map((argument) => {
      const [value] = childrenOf(argument, "expression");
      return {
        name: textOf(argument.firstNamedChild, file.text),
        value: reader.read(value),
        source: textOf(value, file.text),
        file: file.path,
        line: lineOf(argument),
      };
    }),
    blocks: nativeBlocks(block, file),
  }));
}

/** In JSON each label is a level of objects, so the reader must know how many a block has. The rest have one. */
const labelCounts = new Map(
  Object.entries({ resource: 2, data: 2, ephemeral: 2, action: 2, locals: 0, terraform: 0, import: 0 }),
);

interface Member {
  name: string;
  line: number;
  value: unknown;
}

/** JSON parsers give no positions, so each key is given its line, and its offset to keep a repeated key apart. */
function withPositions(text: string): string {
  let line = 1;
  return text.replace(/\n|("(?:[^"\\]|\\.)*")(?=(\s*:)?)/g, (token, string, colon, offset) => {
    if (!string) line++;
    return colon ? `"${line} ${offset} ${token.slice(1)}` : token;
  });
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** A list of objects stands for repeated blocks, and the key "//" is a comment. */
function jsonMembers(value: unknown): Member[] {
  if (Array.isArray(value)) return value.flatMap(jsonMembers);
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, member]) => {
    const [, line, name = ""] = /^(\d+) \d+ (.*)$/s.exec(key) ?? [];
    return name === "//" ? [] : { name, line: Number(line), value: member };
  });
}

/** Only a schema tells a nested block from an object, and it matters only where a block is generated inside. */
const holdsDynamic = ({ name, value }: Member): boolean => name === "dynamic" || jsonMembers(value).some(holdsDynamic);

function jsonBlocks(parse: Parse, file: SourceFile): Parsed<Block[]> {
  let errorLine: number | undefined;

  function expression(value: unknown, line: number): Expression {
    if (Array.isArray(value)) return { is: "tuple", items: value.map((item) => expression(item, line)) };
    if (isObject(value)) {
      const entries = jsonMembers(value).map((member): [Expression, Expression] => [
        expression(member.name, member.line),
        expression(member.value, member.line),
      ]);
      return { is: "object", entries };
    }
    if (typeof value !== "string")
      return literal(typeof value === "boolean" || typeof value === "number" ? value : null);
    const template = templateOf(parse, value, () => line);
    if (!template) errorLine ??= line;
    return template ?? literal(null);
  }

  function blocks(type: string, body: unknown, labelCount: number, labels: string[] = []): Block[] {
    if (Array.isArray(body)) return body.flatMap((item) => blocks(type, item, labelCount, labels));
    const members = jsonMembers(body);
    if (labels.length < labelCount)
      return members.flatMap(({ name, value }) => blocks(type, value, labelCount, [...labels, name]));
    const hasBlocks = type !== "locals" && type !== "module" && type !== "output";
    const nested = members.filter((member) =>
      type === "dynamic" ? member.name === "content" : hasBlocks && holdsDynamic(member),
    );
    const own = members.filter((member) => !nested.includes(member));
    return [
      {
        type,
        labels,
        arguments: own.map(({ name, line, value }) => ({
          name,
          value: expression(value, line),
          source: typeof value === "string" ? value : "",
          file: file.path,
          line,
        })),
        blocks: nested.flatMap(({ name, value }) => blocks(name, value, name === "dynamic" ? 1 : 0)),
      },
    ];
  }

  let document: unknown;
  try {
    document = JSON.parse(withPositions(file.text));
  } catch {
    return { errorLine: 1 };
  }
  const body = jsonMembers(document).flatMap(({ name, value }) => blocks(name, value, labelCounts.get(name) ?? 1));
  return errorLine === undefined ? { body } : { errorLine };
}
