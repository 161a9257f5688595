import type { Node } from "web-tree-sitter";
import { childrenOf, lineOf, type Parse, textOf } from "./parser.js";

/** An expression keeps what is needed to follow a value through it. Operators are dropped, and so is a template's `if`. */
export type Expression =
  | { is: "literal"; value: string | number | boolean | null }
  | { is: "variable"; name: string }
  | { is: "get"; from: Expression; key: Expression; line: number }
  | { is: "splat"; from: Expression; each: Expression }
  | { is: "call"; name: string; args: Expression[]; line: number }
  | { is: "tuple"; items: Expression[] }
  | { is: "object"; entries: [key: Expression, value: Expression][] }
  | { is: "conditional"; condition: Expression; results: Expression[] }
  | { is: "operation"; operands: Expression[] }
  | ForExpression;

export interface ForExpression {
  is: "for";
  /** The last name is the element's, and any before it is the key's. */
  names: string[];
  collection: Expression;
  /** Only an expression that makes an object has a key. With `groups`, each key has a list of values. */
  key?: Expression | undefined;
  groups: boolean;
  value: Expression;
  conditions: Expression[];
  line: number;
}

/** In the `each` of a splat, this variable stands for one element. No configuration can spell its name. */
export const splatElement = "*";

export const literal = (value: string | number | boolean | null): Expression => ({ is: "literal", value });
const computed: Expression = { is: "operation", operands: [] };

/** Spells a reference such as `credhub.admin`, without computed keys. In JSON, such a reference is a plain string. */
export function nameOf(expression: Expression | undefined): string {
  if (expression?.is === "variable") return expression.name;
  if (expression?.is === "literal") return String(expression.value);
  if (expression?.is !== "get") return "";
  const { from, key } = expression;
  return key.is === "literal" ? `${nameOf(from)}.${key.value}` : nameOf(from);
}

const stepTypes = ["get_attr", "index", "splat"];
const punctuation = /^(comment|ellipsis|strip_marker|heredoc_identifier)$|^(?!template_(for|if)_).*_(start|end)$/;

/** Turns nodes of one source into expressions. `lineAt` says which line of the user's file a node is on. */
export class ExpressionReader {
  constructor(
    readonly source: string,
    readonly lineAt: (node: Node) => number = lineOf,
  ) {}

  read(node: Node | null | undefined): Expression {
    if (!node) return computed;
    switch (node.type) {
      case "variable_expr":
        return { is: "variable", name: this.#text(node) };
      case "numeric_lit":
        return literal(Number(this.#text(node)));
      case "bool_lit":
        return literal(this.#text(node) === "true");
      case "null_lit":
        return literal(null);
      case "template_literal":
        return /\\|[$%]\{/.test(this.#text(node)) ? computed : literal(this.#text(node));
      case "function_call":
        return this.#call(node);
      case "tuple":
        return { is: "tuple", items: this.#operands(node) };
      case "object":
        return { is: "object", entries: childrenOf(node, "object_elem").map((element) => this.#entry(element)) };
      case "conditional": {
        const [condition = computed, ...results] = this.#operands(node);
        return { is: "conditional", condition, results };
      }
      case "for_tuple_expr":
      case "for_object_expr":
      case "template_for":
        return this.#for(node);
      case "unary_operation":
      case "binary_operation":
      case "template_directive":
        return { is: "operation", operands: this.#operands(node) };
      default: {
        // Most nodes only wrap another, and a template of one interpolation has that value as it is.
        const operands = this.#operands(node);
        return operands.length === 1 && operands[0] ? operands[0] : { is: "operation", operands };
      }
    }
  }

  #text = (node: Node | null | undefined) => textOf(node, this.source);

  /** The grammar puts the steps of a traversal beside the term that they follow. */
  #operands(parent: Node, children = parent.namedChildren): Expression[] {
    const terms: [Node, Node[]][] = [];
    for (const child of children) {
      if (stepTypes.includes(child.type)) terms.at(-1)?.[1].push(child);
      else if (!punctuation.test(child.type)) terms.push([child, []]);
    }
    return terms.map(([term, steps]) => this.#traversal(this.read(term), steps));
  }

  #traversal(from: Expression, [step, ...rest]: Node[]): Expression {
    if (!step) return from;
    if (step.type !== "splat")
      return this.#traversal({ is: "get", from, key: this.#key(step), line: this.lineAt(step) }, rest);
    const splat = step.firstNamedChild ?? step;
    const inner = childrenOf(splat, ...stepTypes);
    // `[*]` takes every later step for each element, and the older `.*` only the attributes that follow it.
    const [own, later] = splat.type === "full_splat" ? [[...inner, ...rest], []] : [inner, rest];
    const each = this.#traversal({ is: "variable", name: splatElement }, own);
    return this.#traversal({ is: "splat", from, each }, later);
  }

  #key(step: Node): Expression {
    if (step.type === "get_attr") return literal(this.#text(childrenOf(step, "identifier")[0]));
    const [legacy] = childrenOf(step, "legacy_index");
    return legacy ? literal(Number(this.#text(legacy).slice(1))) : this.read(step);
  }

  #call(node: Node): Expression {
    const line = this.lineAt(node);
    const [list] = childrenOf(node, "function_arguments");
    const args = list ? this.#operands(list) : [];
    // `f(list...)` passes each element of the list.
    const expanded = list && childrenOf(list, "ellipsis").length > 0 && args.pop();
    if (expanded) args.push({ is: "get", from: expanded, key: computed, line });
    return { is: "call", name: this.#text(node.firstNamedChild).replace(/^core::/, ""), args, line };
  }

  /** A key that is a bare word is a name, and in parentheses it is a variable. */
  #entry(element: Node): [Expression, Expression] {
    const key = element.childForFieldName("key");
    const isWord = key?.namedChildCount === 1 && key.firstNamedChild?.type === "variable_expr";
    return [isWord ? literal(this.#text(key)) : this.read(key), this.read(element.childForFieldName("val"))];
  }

  #for(node: Node): Expression {
    const [intro = node] = childrenOf(node, "for_intro", "template_for_start");
    const body = node.namedChildren.filter(({ type }) => !/^(for_|template_for_(start|end))/.test(type));
    const results = this.#operands(node, body);
    const key = node.type === "for_object_expr" ? results.shift() : undefined;
    return {
      is: "for",
      names: childrenOf(intro, "identifier").map(this.#text),
      collection: this.read(childrenOf(intro, "expression")[0]),
      key,
      groups: childrenOf(node, "ellipsis").length > 0,
      value: node.type === "template_for" ? { is: "operation", operands: results } : (results[0] ?? computed),
      conditions: childrenOf(node, "for_cond").map((condition) => this.read(condition)),
      line: this.lineAt(node),
    };
  }
}

/**
 * Reads a template that stands by itself, as a file for `templatefile` or a string in JSON does. `lineFor` turns a line
 * of the template into one of the user's file. The result is undefined if the template cannot be parsed.
 */
export function templateOf(parse: Parse, text: string, lineFor: (line: number) => number): Expression | undefined {
  if (!/[$%]\{/.test(text)) return literal(text);
  const source = `template = <<END_OF_CREDHUB_TF_TEMPLATE\n${text}\nEND_OF_CREDHUB_TF_TEMPLATE`;
  const reader = new ExpressionReader(source, (node) => lineFor(lineOf(node) - 1));
  const parsed = parse(source, (root) => reader.read(root.descendantsOfType("heredoc_template")[0]));
  return "body" in parsed ? parsed.body : undefined;
}
