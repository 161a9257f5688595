import type { Diagnostics } from "./diagnostics.js";
import type { Schema, Spec } from "./schema.js";
import { isList, isObject, type ObjectValue, type Path, unknown, type Value } from "./values.js";

/** Each attribute is checked against its own rules. Unknown values are skipped. */
export function validateAttributes(schema: Schema, config: ObjectValue, report: Diagnostics, parent: Path = []): void {
  for (const [name, { mode, spec }] of Object.entries(schema)) {
    const value = config[name] ?? null;
    const path = [...parent, name];
    if (value === null) {
      if (mode === "required") report.error(`Missing ${name}`, `The argument "${name}" must not be null.`, path);
    } else if (spec.block) {
      if (isObject(value)) validateAttributes(spec.block, value, report, path);
    } else {
      for (const [element, elementPath] of elements(spec, value, path)) {
        if (element === unknown) continue;
        const fault = element === null ? "It must not hold a null. Leave that element out." : spec.check?.(element);
        if (fault) report.error(`Invalid ${name}`, fault, elementPath);
      }
    }
  }
}

function elements({ type }: Spec, value: Value, path: Path): [Value, Path][] {
  // The protocol has no way to point at a set's element.
  if (isList(value)) return value.map((item, index) => [item, type[0] === "set" ? path : [...path, index]]);
  if (isObject(value)) return Object.entries(value).map(([key, item]) => [item, [...path, { key }]]);
  return [[value, path]];
}

export function refuseWriteOnly(schema: Schema, config: ObjectValue, report: Diagnostics): void {
  for (const [name, { spec }] of Object.entries(schema)) {
    if (!spec.writeOnly || config[name] === null) continue;
    report.error(
      "Write-only arguments need a newer host",
      `"${name}" is write-only, which needs Terraform 1.11 or OpenTofu 1.11. This host would save its value in state. Upgrade the host.`,
      [name],
    );
  }
}
