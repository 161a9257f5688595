// This file follows each sealed data source through the configuration, without evaluating anything. It needs the HCL
// parser, so it is imported only when the text of the configuration gives cause.
import { join } from "node:path";
import type { Argument, Block } from "../../hosts/hcl/blocks.js";
import { argumentsNamed, Configuration, type Module } from "../../hosts/hcl/configuration.js";
import { type Expression, type ForExpression, nameOf, splatElement, templateOf } from "../../hosts/hcl/expressions.js";
import { type ModuleSource, readSource } from "../../hosts/hcl/modules.js";
import { loadingParser } from "../../hosts/hcl/parser.js";
import {
  anyIndex,
  anyKey,
  dataSourceIn,
  distinct,
  flattened,
  inside,
  instancesOf,
  isIndex,
  mayBeSame,
  type SealedSource,
  type Step,
  stepOf,
  type Value,
} from "./sealed-values.js";

export interface SealedUse {
  source: SealedSource;
  /** No part is named if the whole object is used. */
  part: string | undefined;
  file: string;
  line: number;
}

/** The arguments of these blocks go to a provider, which would take a sealed object for the secret. */
const consumers = ["resource", "data", "ephemeral", "provider", "action"];
const returnArguments = ["try", "coalesce", "coalescelist", "merge", "tomap", "sensitive", "nonsensitive"];
const returnElements = ["values", "tolist", "toset", "concat", "slice", "reverse", "distinct"];

const namesAfter = new Map(Object.entries({ local: 1, var: 1, module: 1, data: 2 }));

interface Scope {
  module: Module;
  file: string;
  /** These are the names that `for`, `for_each` and `dynamic` bring in. */
  bound: ReadonlyMap<string, Value>;
  /** A template file sees only the variables that it is given. */
  given?: Value;
  /** Only a change of the value matters here, and the fingerprint in a sealed object changes with the secret. */
  wantsFingerprint?: boolean;
}

const binding = (scope: Scope, name: string, value: Value): Scope => ({
  ...scope,
  bound: new Map(scope.bound).set(name, value),
});

export interface Search {
  /** The folder of the root module. */
  root: string;
  sources: Map<string, ModuleSource>;
  /** The keys of the modules whose text may use a sealed part. */
  suspects: string[];
  /** The names of the secret parts, by the data source's type. */
  secretParts: Map<string, string[]>;
}

class Tracer {
  readonly uses = new Map<string, SealedUse>();
  readonly #values = new Map<string, Value>();

  constructor(readonly search: Search) {}

  visit(module: Module): void {
    for (const block of module.blocks) {
      this.#visitBlock(block, this.#scopeOf(module, [block]), consumers.includes(block.type));
      const child = block.type === "module" && module.child(block.labels[0] ?? "");
      if (child && block === child.call?.blocks[0] && this.#mayHoldSealed(child)) this.visit(child);
    }
  }

  /** Any other module is never parsed, and most third-party modules are such. */
  #mayHoldSealed({ key, call }: Module): boolean {
    if (this.search.suspects.some((suspect) => `${suspect}.`.startsWith(`${key}.`))) return true;
    const inputs = call?.blocks.flatMap((block) => block.arguments).filter(({ name }) => name !== "depends_on") ?? [];
    return inputs.some((input) => call && this.#argument(input, this.#scopeOf(call.parent, call.blocks)).length > 0);
  }

  #visitBlock(block: Block, outer: Scope, isConsumer: boolean): void {
    const [iterator] = argumentsNamed([block], "iterator");
    const scope =
      block.type === "dynamic" ? this.#iterating(outer, [block], nameOf(iterator?.value) || block.labels[0]) : outer;
    for (const argument of block.arguments) {
      if (["depends_on", "for_each", "iterator"].includes(argument.name)) continue;
      const wantsFingerprint = argument.name === "triggers_replace" && !this.#readsTriggers(scope.module);
      const here = { ...scope, file: argument.file, wantsFingerprint };
      const value = this.#evaluate(argument.value, here);
      if (isConsumer) this.#useWhole(value, here, argument.line);
    }
    for (const nested of block.blocks) this.#visitBlock(nested, scope, isConsumer);
  }

  /** A provisioner can read a trigger back through `self`. */
  #readsTriggers({ key }: Module): boolean {
    return this.search.sources.get(key)?.files.some(({ text }) => text.includes(".triggers_replace")) ?? false;
  }

  #scopeOf(module: Module, blocks: Block[] = []): Scope {
    return this.#iterating({ module, file: "", bound: new Map() }, blocks, "each");
  }

  #iterating(scope: Scope, blocks: Block[], iterator = ""): Scope {
    const elements = argumentsNamed(blocks, "for_each").flatMap((argument) =>
      this.#get(this.#argument(argument, scope), anyKey, { ...scope, file: argument.file }, argument.line),
    );
    return binding(scope, iterator, inside("value", elements));
  }

  #argument({ value, file }: Argument, scope: Scope): Value {
    return this.#evaluate(value, { ...scope, file });
  }

  #use(source: SealedSource, part: string | undefined, { file, wantsFingerprint }: Scope, line: number): void {
    const key = JSON.stringify([file, line, source.type, source.label]);
    if (!wantsFingerprint && !this.uses.has(key)) this.uses.set(key, { source, part, file, line });
  }

  #useWhole(value: Value, scope: Scope, line: number): void {
    for (const { source } of value) this.#use(source, undefined, scope, line);
  }

  /** A computed key may name a secret part, so it counts as a use of the whole object. */
  #get(value: Value, key: Step, scope: Scope, line: number): Value {
    return value.flatMap(({ source, path: [first, ...path] }) => {
      if (first !== undefined) return mayBeSame(first, key) ? { source, path } : [];
      if (typeof key === "symbol") this.#use(source, undefined, scope, line);
      else if (source.secretParts.includes(String(key))) this.#use(source, String(key), scope, line);
      return [];
    });
  }

  #evaluate(expression: Expression, scope: Scope): Value {
    const all = (expressions: Expression[]) => expressions.flatMap((each) => this.#evaluate(each, scope));
    switch (expression.is) {
      case "literal":
        return [];
      case "variable":
        return scope.bound.get(expression.name) ?? this.#get(scope.given ?? [], expression.name, scope, 0);
      case "get": {
        const { from, key, line } = expression;
        all([key]);
        // Whoever writes `.sealed` knows what the part holds.
        const inner = stepOf(key) === "sealed" ? { ...scope, wantsFingerprint: true } : scope;
        return this.#named(expression, scope) ?? this.#get(this.#evaluate(from, inner), stepOf(key), scope, line);
      }
      case "splat": {
        // A splat wraps what is not a list in one.
        const elements = all([expression.from]).map(({ source, path }) => ({
          source,
          path: isIndex(path[0]) ? path.slice(1) : path,
        }));
        return inside(anyIndex, this.#evaluate(expression.each, binding(scope, splatElement, elements)));
      }
      case "tuple":
        return expression.items.flatMap((item, index) => inside(index, all([item])));
      case "object":
        all(expression.entries.map(([key]) => key));
        return expression.entries.flatMap(([key, value]) => inside(stepOf(key), all([value])));
      case "conditional":
        all([expression.condition]);
        return all(expression.results);
      case "operation":
        all(expression.operands);
        return [];
      case "for":
        return this.#for(expression, scope);
      case "call":
        return this.#call(expression, scope);
    }
  }

  #for({ names, collection, key, groups, value, conditions, line }: ForExpression, outer: Scope): Value {
    const elements = this.#get(this.#evaluate(collection, outer), anyKey, outer, line);
    const scope = binding(binding(outer, names[0] ?? "", []), names.at(-1) ?? "", elements);
    for (const other of key ? [key, ...conditions] : conditions) this.#evaluate(other, scope);
    const result = this.#evaluate(value, scope);
    return inside(key ? anyKey : anyIndex, groups ? inside(anyIndex, result) : result);
  }

  #call({ name, args, line }: Expression & { is: "call" }, scope: Scope): Value {
    const values = args.map((argument) => this.#evaluate(argument, scope));
    const [first = [], second = [], third = []] = values;
    const elementsOf = (value: Value) => this.#get(value, anyKey, scope, line);
    if (returnArguments.includes(name)) return values.flat();
    if (returnElements.includes(name)) return inside(anyIndex, elementsOf(values.flat()));
    if (name === "one" || name === "element") return elementsOf(first);
    if (name === "lookup") return [...this.#get(first, stepOf(args[1]), scope, line), ...third];
    if (name === "zipmap") return inside(anyKey, elementsOf(second));
    if (name === "flatten") return first.map(flattened);
    if (name === "templatefile" && second.length > 0) this.#visitTemplate(args[0], second, scope, line);
    // Functions such as `length`, `keys` and `can` pass nothing on. Those that write text would write a sealed object.
    else if (/encode|^format|^templatestring$/.test(name)) this.#useWhole(values.flat(), scope, line);
    return [];
  }

  /** A template that cannot be found or read may do anything with what it is given. */
  #visitTemplate(path: Expression | undefined, given: Value, scope: Scope, line: number): void {
    const { module } = scope;
    const folders = new Map([
      ["path.module", this.search.sources.get(module.key)?.folder],
      ["path.root", "."],
    ]);
    const pieces = (path?.is === "operation" ? path.operands : [path]).map((piece) =>
      piece?.is === "literal" ? String(piece.value) : folders.get(nameOf(piece)),
    );
    const file = pieces.includes(undefined) ? undefined : readSource(this.search.root, join(pieces.join("")));
    const template = file?.text && templateOf(module.configuration.parse, file.text, (own) => own);
    if (file && template) this.#evaluate(template, { ...scope, file: file.path, bound: new Map(), given });
    else this.#useWhole(given, scope, line);
  }

  /** Resolves `local.NAME`, `var.NAME`, `module.NAME` and `data.TYPE.NAME`, each once. Anything else is undefined. */
  #named(reference: Expression & { is: "get" }, { module, bound, given }: Scope): Value | undefined {
    const address = reference.key.is === "literal" ? nameOf(reference) : "";
    const [root = "", ...names] = address.split(".");
    if (names.length !== namesAfter.get(root) || bound.has(root) || given) return undefined;
    const key = `${module.key} ${address}`;
    if (!this.#values.has(key)) {
      // A circle of references ends at this empty value, and is the host's to report.
      this.#values.set(key, []);
      this.#values.set(key, distinct(this.#resolve(module, address)));
    }
    return this.#values.get(key);
  }

  #resolve(module: Module, address: string): Value {
    const [root, name = "", label = ""] = address.split(".");
    if (root === "data") return dataSourceIn(module, name, label, this.search.secretParts.get(name));
    if (root === "var") return this.#variable(module, name);
    if (root === "module") return this.#outputs(module.child(name));
    const scope = this.#scopeOf(module);
    return argumentsNamed(module.declared("locals"), name).flatMap((local) => this.#argument(local, scope));
  }

  /** A variable of an object type drops the attributes that the type leaves out. */
  #variable(module: Module, name: string): Value {
    if (!module.call) return [];
    const scope = this.#scopeOf(module.call.parent, module.call.blocks);
    const words =
      argumentsNamed(module.declared(`variable.${name}`), "type")
        .at(-1)
        ?.source.split(/[^\w-]+/) ?? [];
    const keeps = (part: string) => !words.includes("object") || words.includes("any") || words.includes(part);
    return argumentsNamed(module.call.blocks, name)
      .flatMap((input) => this.#argument(input, scope))
      .filter(({ source }) => source.secretParts.some(keeps));
  }

  #outputs(child: Module): Value {
    if (!this.#mayHoldSealed(child)) return [];
    const scope = this.#scopeOf(child);
    const outputs = child.blocks
      .filter(({ type }) => type === "output")
      .flatMap((block) =>
        argumentsNamed([block], "value").flatMap((value) =>
          inside(block.labels[0] ?? "", this.#argument(value, scope)),
        ),
      );
    return instancesOf(child.call?.blocks ?? [], outputs);
  }
}

export async function findSealedUses(search: Search) {
  const configuration = new Configuration(search.sources, await loadingParser);
  const tracer = new Tracer(search);
  tracer.visit(configuration.root);
  return { uses: [...tracer.uses.values()], unreadable: configuration.unreadable };
}
