// `credhub-tf bridge` works out the twins once, and writes them beside the plugin. Hosts ask only one of a command's
// plugin processes for the schema, so the others would not know them.

export const manifestFile = "bridge.json";

/** The provider's own package lies unchanged in this folder, beside the manifest. */
export const providerFolder = "provider";

export interface Manifest {
  /** The provider's own address, with its registry. */
  original: string;
  /** The addresses under which hosts know the bridged provider. */
  addresses: string[];
  /** The provider's program, in `providerFolder`. */
  executable: string;
  /** Only resource types that have a twin are listed, be it the bridge's or their own. */
  resources: Record<string, Shape>;
}

/** A shape is what the bridge must know of a resource's schema, or of one nested block or attribute in it. */
export interface Shape {
  /** The arguments that the bridge gives a twin. */
  twins?: Record<string, Twin>;
  /** The `_wo_version` arguments that the provider has itself. */
  ownVersions?: string[];
  /** The attributes that are sensitive or cannot be configured. A refresh looks for echoes in these. */
  results?: string[];
  /** The computed attributes that can be empty, with the kind of their type. */
  computed?: Record<string, EmptiableKind>;
  nested?: Record<string, Shape & { nesting: Nesting }>;
}

export type EmptiableKind = "string" | "list" | "map";
export type Nesting = "single" | "list" | "set" | "map";

export interface Twin {
  kind: "string" | "map" | "other";
  required: boolean;
  computed: boolean;
}

export const twinName = (argument: string) => `${argument}_wo`;
export const versionName = (argument: string) => `${argument}_wo_version`;

/** The names come from a provider, so one such as "constructor" must not find something inherited. */
export function lookUp<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}
