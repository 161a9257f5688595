// This file reads what `init` and `workspace select` record in a folder's .terraform directory.
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import * as v from "valibot";

const recordSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    backend: v.object({
      type: v.string(),
      config: v.object({
        path: v.nullish(v.string()),
        address: v.nullish(v.string()),
        conn_str: v.nullish(v.string()),
        dynamodb_table: v.nullish(v.string()),
      }),
    }),
  }),
);

const readRecord = (folder: string, name: string) =>
  readFile(resolve(folder, process.env.TF_DATA_DIR || ".terraform", name), "utf8").catch(() => "");

export async function initialisedBackend(folder: string) {
  const parsed = v.safeParse(recordSchema, await readRecord(folder, "terraform.tfstate"));
  return parsed.success ? parsed.output.backend : undefined;
}

export async function selectedWorkspace(folder: string): Promise<string> {
  return process.env.TF_WORKSPACE || (await readRecord(folder, "environment")).trim() || "default";
}
