import { isUtf8 } from "node:buffer";
import { parseEnvelope } from "../encryption/envelope.js";
import { hasKey, type KeyOptions, withKeyring } from "../encryption/key-options.js";
import { plaintextOf, readInput } from "../state/input.js";
import { asUtf8, isZip, type StateFile } from "../state/state-file.js";
import { FormatError } from "./format-error.js";
import { isRecord } from "./is-record.js";
import { type ZipEntry, zipEntries } from "./plan-file.js";

export type FileKind = "state" | "plan" | "state_json" | "plan_json";
export type Decrypt = (file: StateFile & { encrypted: true }) => Promise<Buffer>;

const notState = () =>
  new FormatError(
    'The file is not a state, a plan or the "show -json" of either. Check its name, and the command that wrote it.',
  );

export function parseDocument(bytes: Buffer): Record<string, unknown> {
  if (!/^\s*\{/.test(bytes.toString("latin1", 0, 1024))) throw notState();
  if (!isUtf8(bytes))
    throw new FormatError("The file is not valid UTF-8; it may be in a Windows code page. Save it as UTF-8.");
  let document: unknown;
  try {
    document = JSON.parse(bytes.toString());
  } catch {
    // The parser's own message is dropped, because it quotes the text.
    throw new FormatError("The file is not valid JSON; it may be truncated, or edited by hand. Write it again.");
  }
  if (!isRecord(document)) throw notState();
  return document;
}

export function kindOf(document: Record<string, unknown>): FileKind {
  if (typeof document.format_version === "string") {
    if (isRecord(document.planned_values)) return "plan_json";
    if (isRecord(document.values)) return "state_json";
    if (Object.keys(document).length === 1)
      throw new FormatError('It is what "show -json" prints when there is no state. Check the folder and workspace.');
  }
  if (typeof document.version !== "number") throw notState();
  // Before Terraform 0.12, resources were listed by module, and a state could hold its backend's settings too.
  const modules = Array.isArray(document.modules) ? document.modules : [];
  const isFilled = (module: unknown) =>
    isRecord(module) && [module.resources, module.outputs].some((map) => isRecord(map) && Object.keys(map).length > 0);
  if (isRecord(document.backend) && !modules.some(isFilled))
    throw new FormatError('It holds the settings of a backend, not its state. Give the output of "state pull".');
  const isListed = Array.isArray(document.resources ?? document.modules);
  const isEmpty = (document.resources ?? document.modules ?? null) === null && typeof document.lineage === "string";
  if (typeof document.serial === "number" && (isListed || isEmpty)) return "state";
  throw notState();
}

export function planEntries(zip: Buffer): ZipEntry[] {
  const entries = zipEntries(zip);
  if (!entries.some(({ name }) => name === "tfplan")) throw notState();
  return entries;
}

export async function readFile(source: string): Promise<{ bytes: Buffer } | (StateFile & { encrypted: true })> {
  const stored = await readInput(source);
  const bytes = isZip(stored) ? stored : asUtf8(stored);
  const envelope = parseEnvelope(bytes);
  return envelope ? { kind: envelope.lineage === undefined ? "plan" : "state", encrypted: true, envelope } : { bytes };
}

export async function openFile(source: string, decrypt: Decrypt): Promise<{ bytes: Buffer }> {
  const file = await readFile(source);
  return "envelope" in file ? { bytes: await decrypt(file) } : file;
}

/** One keyring serves all the files, so there is one login, and each version of the key is fetched once. */
export function withDecryption<T>(options: KeyOptions, work: (decrypt: Decrypt) => Promise<T>): Promise<T> {
  if (!hasKey(options)) return work((file) => plaintextOf(file, options));
  return withKeyring(options, (keyring) => work(({ envelope }) => keyring.decrypt(envelope)));
}
