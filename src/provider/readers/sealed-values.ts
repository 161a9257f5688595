// A configuration is not evaluated to find its sealed parts. Each value is instead described by the paths inside it at
// which it holds a sealed data source.
import type { Block } from "../../hosts/hcl/blocks.js";
import { argumentsNamed, type Module } from "../../hosts/hcl/configuration.js";
import { type Expression, nameOf } from "../../hosts/hcl/expressions.js";

export interface SealedSource {
  type: string;
  label: string;
  secretParts: string[];
  /** The block has `count` or `for_each`, or neither. */
  repeatedBy: string | undefined;
}

export const anyKey = Symbol("any key");
export const anyIndex = Symbol("any index");
export type Step = string | number | typeof anyKey | typeof anyIndex;

/** With an empty path, the value is the data source itself. */
export type Value = { source: SealedSource; path: Step[] }[];

export const isIndex = (step: Step | undefined) => typeof step === "number" || step === anyIndex;
export const inside = (step: Step, value: Value): Value =>
  value.map(({ source, path }) => ({ source, path: [step, ...path] }));
export const stepOf = (key: Expression | undefined): Step =>
  key?.is === "literal" && key.value !== null ? String(key.value) : anyKey;

export function mayBeSame(held: Step, wanted: Step): boolean {
  if (typeof wanted === "symbol" || held === anyKey) return true;
  return held === anyIndex ? /^\d+$/.test(String(wanted)) : String(held) === String(wanted);
}

export function flattened({ source, path }: Value[number]): Value[number] {
  const depth = path.findIndex((step) => !isIndex(step));
  return { source, path: [anyIndex, ...(depth < 0 ? [] : path.slice(depth))] };
}

/** Without this, a chain of locals that each use the last one twice would double the value at each link. */
export const distinct = (value: Value): Value =>
  value.filter(
    ({ source, path }, index) =>
      value.findIndex(
        (other) =>
          other.source === source &&
          other.path.length === path.length &&
          other.path.every((step, at) => step === path[at]),
      ) === index,
  );

function repetitionOf(blocks: Block[]): string | undefined {
  return ["count", "for_each"].find((name) => argumentsNamed(blocks, name).length > 0);
}

export function instancesOf(blocks: Block[], instance: Value): Value {
  const repetition = repetitionOf(blocks);
  return repetition ? inside(repetition === "count" ? anyIndex : anyKey, instance) : instance;
}

/** A setting that is computed may be true, and the configuration may use the part only then. */
function isSealed(module: Module, blocks: Block[]): boolean {
  const settings = (of: Block[]) => argumentsNamed(of, "plaintext_in_state").map(({ value }) => value);
  const isGiven = (value: Expression) => value.is !== "literal" || value.value !== null;
  const own = settings(blocks).filter(isGiven);
  const provider = nameOf(argumentsNamed(blocks, "provider").at(-1)?.value) || "credhub";
  const applying = own.length > 0 ? own : settings(module.providerBlocks(provider)).filter(isGiven);
  return applying.every((value) => value.is === "literal" && String(value.value) === "false");
}

/** The value of `data.TYPE.LABEL` is empty unless that data source is certainly sealed. */
export function dataSourceIn(module: Module, type: string, label: string, secretParts: string[] | undefined): Value {
  const blocks = module.declared(`data.${type}.${label}`);
  if (!secretParts || blocks.length === 0 || !isSealed(module, blocks)) return [];
  const source = { type, label, secretParts, repeatedBy: repetitionOf(blocks) };
  return instancesOf(blocks, [{ source, path: [] }]);
}
