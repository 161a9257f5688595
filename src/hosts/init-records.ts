// What `init` and `workspace select` record in a folder's .terraform directory: the host's records, and our own.
import { mkdir, readFile, realpath, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { kindOf, nameOf } from "../state/addresses/address.js";
import { parsePostgresAddress } from "../state/addresses/postgres-address.js";
import { parseS3Address } from "../state/addresses/s3-address.js";
import { fileError } from "../state/files.js";
import type { HostCommand } from "./host-command.js";

type Folder = Pick<HostCommand, "folder" | "dataFolder" | "env">;

const text = v.fallback(v.optional(v.string()), undefined);
const backendSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    backend: v.object({
      type: v.string(),
      config: v.object({
        path: text,
        workspace_dir: text,
        address: text,
        conn_str: text,
        bucket: text,
        key: text,
        workspace_key_prefix: text,
        dynamodb_table: text,
      }),
    }),
  }),
);

const addressRecord = "credhub-tf.address";

const readRecord = ({ dataFolder }: Folder, name: string) => readFile(join(dataFolder, name), "utf8").catch(() => "");

export type InitialisedBackend = v.InferOutput<typeof backendSchema>["backend"];

export async function initialisedBackend(folder: Folder): Promise<InitialisedBackend | undefined> {
  const parsed = v.safeParse(backendSchema, await readRecord(folder, "terraform.tfstate"));
  return parsed.success ? parsed.output.backend : undefined;
}

export async function selectedWorkspace(folder: Folder): Promise<string> {
  return folder.env.TF_WORKSPACE?.trim() || (await readRecord(folder, "environment")).trim() || "default";
}

/**
 * Keeps what decides which states an address leads to, and drops its credentials, its workspace and its other settings.
 */
function canonicalUrl(source: string): string {
  const query = (settings: Record<string, string | null | undefined>) =>
    Object.entries(settings).flatMap(([name, value]) => (typeof value === "string" ? [` ${name}=${value}`] : []));
  if (kindOf(source) === "s3") {
    const { bucket, key, workspacePrefix, settings } = parseS3Address(source);
    const prefix = workspacePrefix === "env:/" ? undefined : workspacePrefix.slice(0, -1);
    const endpoint = settings.get("endpoint");
    return `s3://${bucket}/${key}${query({ workspace_key_prefix: prefix, endpoint: endpoint && nameOf(endpoint) }).join("")}`;
  }
  if (kindOf(source) === "http") return nameOf(source);
  const { get, schema, table } = parsePostgresAddress(source, process.env);
  // A host or a port in a variable is often that of a tunnel or a pooler, and changes from run to run.
  const [host = "", port = "5432"] = [get("host"), get("port")].map((setting) =>
    setting?.source.startsWith("PG") ? undefined : setting?.text,
  );
  const database = get("dbname")?.text ?? "";
  return `postgres://${host}:${port}/${database}${query({ schema_name: schema, table_name: table }).join("")}`;
}

const realFolder = (path: string) => realpath(path).catch(() => resolve(path));

/** Compares `--state` with the address that the folder was initialised for. */
export async function initialisedAddress(folder: Folder, source: string) {
  const recorded = (await readRecord(folder, addressRecord)).replace(/\r?\n$/, "") || undefined;
  const isFile = kindOf(source) === "file";
  const base = await realFolder(folder.folder);
  const address = isFile ? join(await realFolder(dirname(source)), basename(source)) : canonicalUrl(source);
  return {
    recorded,
    differs: recorded !== undefined && address !== (isFile ? resolve(base, recorded) : recorded),
    async record(): Promise<void> {
      const path = join(folder.dataFolder, addressRecord);
      // A relative path stays right when the whole checkout moves.
      const line = `${isFile && !isAbsolute(source) ? relative(base, address) : address}\n`;
      await mkdir(folder.dataFolder, { recursive: true })
        .then(() => writeFile(path, line))
        .catch((error: unknown) => {
          throw fileError("write", path, error);
        });
    },
  };
}

export type InitialisedAddress = Awaited<ReturnType<typeof initialisedAddress>>;
