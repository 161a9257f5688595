import * as v from "valibot";
import type { KeyOptions } from "../encryption/key-options.js";
import { identifierPattern, stringLiteral, textOfLiteral } from "../hosts/hcl/write.js";
import { kindOf, openFile, parseDocument } from "../scan/documents.js";
import { FormatError } from "../scan/format-error.js";
import { isRecord } from "../scan/is-record.js";
import type { Step } from "../scan/places.js";
import { plaintextOf } from "../state/input.js";
import { isZip } from "../state/state-file.js";

/** A part of an address is a module call or the final resource. It has a key if it uses `count` or `for_each`. */
export interface Part {
  name: string;
  key?: string | number | undefined;
}

/** An instance belongs to a resource or a data source. Any of its text may hold a secret, even its name or key. */
export interface Instance extends Part {
  modules: Part[];
  /** The type is written as in an address: `random_password`, or `data.vault_kv_secret_v2`. */
  type: string;
  /** The address without any key names the instance's block in the configuration. */
  block: string;
  attributes: Record<string, unknown>;
  sensitivePaths: Step[][];
  /** The instance refers to these blocks, directly or through others. */
  dependencies: string[];
  /** An instance is doomed if the next apply would destroy it, because it is tainted or deposed. */
  isDoomed: boolean;
}

export interface State {
  instances: Instance[];
  outputs: Record<string, unknown>;
}

const moduleCall = String.raw`module\.(${identifierPattern})(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?`;

// Names are written into HCL without quotes, so whatever is no identifier is refused.
const identifier = v.pipe(v.string(), v.regex(new RegExp(`^${identifierPattern}$`, "u")));
const modulePath = v.pipe(v.string(), v.regex(new RegExp(`^${moduleCall}(?:\\.${moduleCall})*$`, "u")));
const key = v.union([v.string(), v.pipe(v.number(), v.safeInteger())]);
const fields = v.custom<Record<string, unknown>>(isRecord);
const pathStep = v.object({ value: v.union([v.string(), v.object({ value: v.unknown() })]) });

const stateSchema = v.object({
  outputs: v.optional(fields, {}),
  resources: v.array(
    v.object({
      module: v.optional(modulePath),
      mode: identifier,
      type: identifier,
      name: identifier,
      instances: v.array(
        v.object({
          index_key: v.optional(key),
          status: v.optional(v.string()),
          deposed: v.optional(v.string()),
          attributes: v.nullish(fields, {}),
          sensitive_attributes: v.nullish(v.array(v.array(pathStep)), []),
          dependencies: v.nullish(v.array(v.string()), []),
        }),
      ),
    }),
  ),
});

function modulesIn(path = ""): Part[] {
  return [...path.matchAll(new RegExp(moduleCall, "gu"))].map(([, name = "", index]) => {
    if (index === undefined) return { name };
    return { name, key: index.startsWith('"') ? textOfLiteral(index) : Number(index) };
  });
}

function partText({ name, key }: Part): string {
  if (key === undefined) return name;
  return `${name}[${typeof key === "string" ? stringLiteral(key) : key}]`;
}

type Addressed = Pick<Instance, "modules" | "type" | "name" | "key">;

/** The address is spelt as in HCL. `change` lets a caller drop or redact the name and key of each part. */
export function addressOf({ modules, type, name, key }: Addressed, change = (part: Part) => part): string {
  const calls = modules.map((call) => `module.${partText(change(call))}`);
  return [...calls, type, partText(change({ name, key }))].join(".");
}

export const withoutKey = ({ name }: Part): Part => ({ name });

export const partsOf = (instance: Instance): Part[] => [...instance.modules, instance];

export const keysOf = (instance: Instance) => partsOf(instance).flatMap(({ key }) => key?.toString() ?? []);

export function textIn({ attributes }: Instance, name: string): string {
  const value = attributes[name];
  return typeof value === "string" ? value : "";
}

export function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

export function numberIn({ attributes }: Instance, name: string): number {
  const value = attributes[name];
  return typeof value === "number" ? value : 0;
}

export function parseState(document: Record<string, unknown>): State {
  const parsed = v.safeParse(stateSchema, document, { abortEarly: true });
  if (!parsed.success)
    throw new FormatError(
      "Its resources are not as a host writes them. " +
        'Apply once with a current version, and give the output of "state pull".',
    );
  const instances = parsed.output.resources.flatMap(({ module, mode, type, name, instances: objects }) => {
    const resource = { modules: modulesIn(module), type: mode === "managed" ? type : `${mode}.${type}`, name };
    const block = addressOf(resource, withoutKey);
    return objects.map((object) => ({
      ...resource,
      block,
      key: object.index_key,
      attributes: object.attributes,
      sensitivePaths: object.sensitive_attributes.map((path) =>
        path.map(({ value }) => (typeof value === "string" ? value : String(value.value))),
      ),
      dependencies: object.dependencies,
      isDoomed: object.status === "tainted" || object.deposed !== undefined,
    }));
  });
  return { instances, outputs: parsed.output.outputs };
}

export async function readState(source: string, options: KeyOptions): Promise<State> {
  const { bytes } = await openFile(source, (file) => plaintextOf(file, options));
  const document = isZip(bytes) ? undefined : parseDocument(bytes);
  if (!document || kindOf(document) !== "state")
    throw new FormatError(
      'It is a plan, or the output of "show -json". Give the state itself, as "state pull" prints it.',
    );
  return parseState(document);
}
