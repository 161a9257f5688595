import { isRecord } from "./is-record.js";

export type Step = string | number;

/** A place says where something stands in a file. Any of its text may hold a secret. */
export interface Place {
  /** The section is the part of a plan, and is empty for a state. */
  section: string;
  /** The address is like `module.a.aws_instance.b["c"]`, `output.d` or `var.e`, and is empty if there is none. */
  address: string;
  attribute: Step[];
}

/** This place serves a search that asks only what a value holds, and not where. */
export const noPlace: Place = { section: "", address: "", attribute: [] };

export function pathText(steps: Step[]): string {
  const isName = (step: Step) => typeof step === "string" && /^[A-Za-z_][\w-]*$/.test(step);
  return steps
    .map((step) => (isName(step) ? `.${step}` : `[${JSON.stringify(step)}]`))
    .join("")
    .replace(/^\./, "");
}

export function memberOf(value: unknown, step: Step | undefined): unknown {
  if (Array.isArray(value)) return value[Number(step)];
  return isRecord(value) ? value[String(step)] : undefined;
}

/**
 * State wraps a value of dynamic type in an object with its `type` and `value`. A configuration never sees that
 * wrapper, so it is left out of an attribute's path.
 */
function isTypeWrapper(value: unknown): boolean {
  if (!isRecord(value) || !("value" in value) || Object.keys(value).length !== 2) return false;
  return Array.isArray(value.type) || ["string", "number", "bool"].includes(String(value.type));
}

export const unwrapped = (value: unknown) => (isTypeWrapper(value) ? memberOf(value, "value") : value);

function withoutWrappers(root: unknown, steps: Step[]): Step[] {
  const kept: Step[] = [];
  let value = root;
  for (const step of steps) {
    if (!isTypeWrapper(value)) kept.push(step);
    else if (step === "type") break;
    value = memberOf(value, step);
  }
  return kept;
}

export function instanceAddress(resource: unknown, instance: unknown): string {
  const [module, mode, type, name] = ["module", "mode", "type", "name"].map((key) => memberOf(resource, key));
  const [key, deposed] = [memberOf(instance, "index_key"), memberOf(instance, "deposed")];
  const address = [module, mode !== "managed" && mode, type, name].filter((part) => part && typeof part === "string");
  const index = typeof key === "string" || typeof key === "number" ? `[${JSON.stringify(key)}]` : "";
  return address.join(".") + index + (typeof deposed === "string" ? ` (deposed ${deposed})` : "");
}

/** Gives an address's type, such as `aws_instance` or `data.aws_ami`, or else `output`, `var` or `provider`. */
export function typeIn(address: string): string {
  return /^(?:module\.[^.[]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*((?:data\.)?[^.]*)/s.exec(address)?.[1] ?? "";
}

/** A flat key such as `tags.a.b` is split only once, since the rest may be a map's key that holds a dot. */
export function stepsOfFlatKey(key: string): [string] | [string, string] {
  const dot = key.indexOf(".");
  return dot < 0 ? [key] : [key.slice(0, dot), key.slice(dot + 1)];
}

/** Before Terraform 0.12, a state listed its modules, each with a map of resources such as `aws_instance.web.0`. */
function placeInModule(module: unknown, [group, name, ...rest]: Step[]): Place {
  const path = memberOf(module, "path");
  const calls = (Array.isArray(path) ? path.slice(1) : []).map((call) => `module.${call}.`).join("");
  if (group === "outputs") return { section: "", address: `${calls}output.${name}`, attribute: rest.slice(1) };
  if (group !== "resources") return { ...noPlace, attribute: ["modules"] };
  const attribute = rest.at(-2) === "attributes" ? stepsOfFlatKey(String(rest.at(-1))) : rest;
  return { section: "", address: calls + String(name).replace(/\.(\d+)$/, "[$1]"), attribute };
}

/** The state must be in the form that a host stores. The output of `show -json` needs `placeInJson`. */
export function placeInState(state: unknown, path: Step[]): Place {
  const [top, item, inside, index, member, ...rest] = path;
  if (top === "modules" && item !== undefined)
    return placeInModule(memberOf(memberOf(state, top), item), path.slice(2));
  if (top === "outputs" && item !== undefined)
    return { section: "", address: `output.${item}`, attribute: inside === "value" ? path.slice(3) : [] };
  if (top !== "resources" || item === undefined) return { section: "", address: "", attribute: path };

  const resource = memberOf(memberOf(state, top), item);
  if (inside !== "instances")
    return { section: "", address: instanceAddress(resource, undefined), attribute: path.slice(2) };
  const instance = memberOf(memberOf(resource, inside), index);
  if (member === "attributes_flat")
    return { section: "", address: instanceAddress(resource, instance), attribute: stepsOfFlatKey(rest.join("")) };
  const attribute = member === "attributes" ? withoutWrappers(memberOf(instance, member), rest) : path.slice(4);
  return { section: "", address: instanceAddress(resource, instance), attribute };
}

const namedCollections = new Map<Step, string>([
  ["outputs", "output"],
  ["output_changes", "output"],
  ["variables", "var"],
  ["provider_config", "provider"],
]);
const valueMembers = new Set<Step | undefined>(["value", "values", "default", "expression", "expressions"]);

/** The document is the output of `show -json`, or a plan that `decodePlan` has brought into that shape. */
export function placeInJson(document: unknown, path: Step[]): Place {
  const top = path[0] === "values" ? "" : String(path[0]);
  const modules: string[] = [];
  function inside(address: string, steps: Step[]): Place {
    const [first, ...rest] = steps[0] === "change" ? steps.slice(1) : steps;
    const isSide = first === "before" || first === "after";
    const attribute = isSide || valueMembers.has(first) ? rest : steps;
    return {
      section: isSide ? `${top}.${first}` : top,
      address: [...modules, address].filter(Boolean).join("."),
      attribute: top === "configuration" ? attribute.filter((step) => step !== "constant_value") : attribute,
    };
  }

  let value = document;
  for (let at = 0; at < path.length; at++) {
    const [step = "", name] = path.slice(at, at + 2);
    if (isRecord(value) && typeof value.address === "string" && "mode" in value)
      return inside(value.address, path.slice(at));
    if (namedCollections.has(step) && name !== undefined)
      return inside(`${namedCollections.get(step)}.${name}`, path.slice(at + 2));
    if (step === "expressions" && modules.length > 0) return inside("", path.slice(at));
    value = memberOf(value, step);
    if (step === "module_calls" && name !== undefined) {
      modules.push(`module.${name}`);
      value = memberOf(value, path[++at]);
    }
  }
  return { section: top, address: "", attribute: path.slice(1) };
}
