import { type Argument, type Block, blocksOf } from "./blocks.js";
import { nameOf } from "./expressions.js";
import type { ModuleSource, SourceFile } from "./modules.js";
import type { Parse } from "./parser.js";

export const argumentsNamed = (blocks: Block[], name: string): Argument[] =>
  blocks.flatMap((block) => block.arguments.filter((argument) => argument.name === name));

/** A module's blocks, by their type and labels joined with dots, such as `data.credhub_user.db`. */
type Declarations = Map<string, Block[]>;

/** A configuration parses a module's files when they are first needed, and once however often it is called. */
export class Configuration {
  readonly root: Module;
  /** The blocks of these files are missing, because the parser could not read them. */
  readonly unreadable: { file: SourceFile; line: number }[] = [];
  readonly #parsed = new Map<ModuleSource | undefined, Declarations>();

  constructor(
    readonly sources: Map<string, ModuleSource>,
    readonly parse: Parse,
  ) {
    this.root = new Module(this, "");
  }

  declarationsIn(key: string): Declarations {
    const source = this.sources.get(key);
    const declarations = this.#parsed.get(source) ?? this.#read(source?.files ?? []);
    this.#parsed.set(source, declarations);
    return declarations;
  }

  #read(files: SourceFile[]): Declarations {
    const declarations: Declarations = new Map();
    for (const file of files) {
      const parsed = blocksOf(this.parse, file);
      if ("errorLine" in parsed) this.unreadable.push({ file, line: parsed.errorLine });
      for (const block of "body" in parsed ? parsed.body : []) {
        const address = [block.type, ...block.labels].join(".");
        declarations.set(address, [...(declarations.get(address) ?? []), block]);
      }
    }
    return declarations;
  }
}

/** A module is one call of a folder's files. Its key is as in `readModules`. */
export class Module {
  readonly #children = new Map<string, Module>();

  constructor(
    readonly configuration: Configuration,
    readonly key: string,
    readonly call?: { parent: Module; blocks: Block[] },
  ) {}

  get blocks(): Block[] {
    return [...this.configuration.declarationsIn(this.key).values()].flat();
  }

  /** Several blocks have one address if a file overrides another, or if a .tofu file stands in for a .tf file. */
  declared(address: string): Block[] {
    return this.configuration.declarationsIn(this.key).get(address) ?? [];
  }

  child(name: string): Module {
    const key = this.key ? `${this.key}.${name}` : name;
    const call = { parent: this, blocks: this.declared(`module.${name}`) };
    const child = this.#children.get(name) ?? new Module(this.configuration, key, call);
    this.#children.set(name, child);
    return child;
  }

  /** Finds the provider blocks that a reference such as `credhub.admin` stands for, here or in a calling module. */
  providerBlocks(reference: string): Block[] {
    const [name, alias = ""] = reference.split(".");
    const aliasOf = (block: Block) => nameOf(argumentsNamed([block], "alias")[0]?.value);
    const own = this.declared(`provider.${name}`).filter((block) => aliasOf(block) === alias);
    // A block with no settings only says that the caller passes a provider.
    const isConfigured = own.some((block) => block.blocks.length + block.arguments.length > (alias ? 1 : 0));
    if (isConfigured || !this.call) return own;
    const passed = argumentsNamed(this.call.blocks, "providers")
      .flatMap(({ value }) => (value.is === "object" ? value.entries : []))
      .find(([inner]) => nameOf(inner) === reference);
    return this.call.parent.providerBlocks(passed ? nameOf(passed[1]) : reference);
  }
}
