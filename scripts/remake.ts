import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The inputs and outputs of a step are files or folders, relative to the project's folder. */
export interface Step {
  name: string;
  inputs: string[];
  outputs: string[];
  run(): Promise<void>;
}

function filesAt(project: string, path: string): string[] {
  const found = statSync(join(project, path), { throwIfNoEntry: false });
  if (!found?.isDirectory()) return found ? [path] : [];
  const entries = readdirSync(join(project, path)).sort();
  return entries.flatMap((entry) => filesAt(project, join(path, entry)));
}

function fingerprint(project: string, files: string[]): string {
  const hash = createHash("sha256");
  for (const file of files) {
    const contents = readFileSync(join(project, file));
    hash.update(`${file}\0${contents.length}\0`).update(contents);
  }
  return hash.digest("hex");
}

/** The step is skipped if its inputs and its outputs have the same contents as when it last succeeded. */
export async function remake(project: string, { name, inputs, outputs, run }: Step): Promise<void> {
  // `npm ci` empties this folder, so new dependencies make every step run again.
  const records = join(project, "node_modules", ".cache", "build");
  const record = join(records, name);
  const filesOf = (paths: string[]) => paths.flatMap((path) => filesAt(project, path));
  // An output may lie inside an input folder.
  const written = new Set(filesOf(outputs));
  const read = filesOf(inputs).filter((file) => !written.has(file));
  const ofInputs = fingerprint(project, read);
  const current = () => `${ofInputs} ${fingerprint(project, filesOf(outputs))}`;
  if (existsSync(record) && readFileSync(record, "utf8") === current()) return;

  for (const output of outputs) rmSync(join(project, output), { recursive: true, force: true });
  await run();
  mkdirSync(records, { recursive: true });
  writeFileSync(record, current());
}
