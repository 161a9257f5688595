import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, posix, relative, sep } from "node:path";
import * as v from "valibot";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { fileError } from "../../state/files.js";
import { readTextFile } from "../text-file.js";

export const variableName = /^[A-Za-z_][\w-]*$/;

const text = v.pipe(v.string(), v.nonEmpty());
const references = v.record(v.pipe(v.string(), v.regex(variableName)), text);
const unitSchema = v.strictObject({
  name: v.optional(text),
  transit: v.optional(text),
  plaintext: v.optional(v.boolean()),
  variables: v.optional(references),
  env: v.optional(references),
  aws_credentials: v.optional(text),
  aws_role: v.optional(text),
});
const unitsSchema = v.pipe(v.string(), v.parseJson(), v.record(v.string(), unitSchema));

/** The settings of one Terragrunt unit hold the names of secrets, and never a secret's value. */
export type Unit = v.InferOutput<typeof unitSchema>;

/** People write a unit's path as `./a`, `a/` or `a\b` too, and all must match what `currentUnit` returns. */
const normalised = (path: string) => posix.join(path.replaceAll("\\", "/"), ".").replace(/\/$/, "");

function byPath(given: Record<string, Unit>, file: string): Map<string, Unit> {
  const units = new Map<string, Unit>();
  for (const [spelling, unit] of Object.entries(given)) {
    const path = normalised(spelling);
    if (units.has(path)) throw new UserError(`${quoted(file)} has the unit ${quoted(path)} twice. Join its settings.`);
    units.set(path, unit);
  }
  return units;
}

export async function readUnits(file: string | undefined): Promise<Map<string, Unit>> {
  if (file === undefined) return new Map();
  const parsed = v.safeParse(unitsSchema, await readTextFile(file));
  if (parsed.success) return byPath(parsed.output, file);
  const where = v.getDotPath(parsed.issues[0]);
  const fault = where
    ? `wrong at ${quoted(where)}`
    : "not a valid JSON object (comments and trailing commas are not allowed)";
  throw new UserError(
    `${quoted(file)} is ${fault}. It maps each unit's path to any of: ${Object.keys(unitSchema.entries).join(", ")}.`,
  );
}

/** A unit is known by its folder's path below the root, or by the folder's name if there is no root. */
export function currentUnit(root: string | undefined, unitsFile: string | undefined): string {
  const top = root ?? (unitsFile && dirname(unitsFile));
  if (top === undefined) return basename(process.cwd());
  if (!isAbsolute(top))
    throw new UserError(
      "Terragrunt runs this command in each unit's folder, so --root and --units need absolute paths.",
    );
  let path: string;
  try {
    path = relative(realpathSync(top), process.cwd());
  } catch (error) {
    throw fileError("read", top, error);
  }
  if (path.split(sep)[0] === "..")
    throw new UserError(
      `The unit ${quoted(process.cwd())} is outside ${quoted(top)}. Set --root to a folder above every unit.`,
    );
  return path.replaceAll(sep, "/") || ".";
}
