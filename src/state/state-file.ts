import * as v from "valibot";
import {
  type Envelope,
  parseEnvelope,
  type StateIdentity,
  sealEnvelope,
  withoutByteOrderMark,
} from "../encryption/envelope.js";
import { EncryptionError } from "../encryption/errors.js";
import type { DataKey } from "../encryption/key.js";

export const maxStateBytes = 384 * 2 ** 20;

export type StateFile =
  | ({ kind: "state" | "plan"; encrypted: true; envelope: Envelope } & StateIdentity)
  | ({ kind: "state" | "plan"; encrypted: false; bytes: Buffer } & StateIdentity);

const identitySchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ version: v.number(), serial: v.number(), lineage: v.string() }),
);

export const tooLarge = (limit = maxStateBytes) =>
  new EncryptionError(
    `The file is larger than the limit of ${limit / 2 ** 20} MiB. Check that it is the right file, or split the state.`,
  );

const notAState = () =>
  new EncryptionError(
    "The file is not a Terraform state or plan, or is truncated. Check its name, or restore it from a backup.",
  );

/** A UTF-8 byte-order mark is dropped. UTF-16, which PowerShell's `>` writes, is refused with a message of its own. */
export function asUtf8(bytes: Buffer): Buffer {
  if (bytes.length === 0)
    throw new EncryptionError("The file is empty. Restore it from a backup, or check the command that wrote it.");
  const hasUtf16Mark = ["fffe", "feff"].includes(bytes.toString("hex", 0, 2));
  // Without a mark, UTF-16 shows in the zero byte that it adds to the opening brace.
  if (hasUtf16Mark || bytes.subarray(0, 2).includes(0)) {
    throw new EncryptionError(
      'The file is UTF-16, as PowerShell\'s ">" writes it. ' +
        'Save it as UTF-8, for example with "| Set-Content -Encoding utf8".',
    );
  }
  return withoutByteOrderMark(bytes);
}

export const isZip = (bytes: Buffer) => bytes.toString("latin1", 0, 2) === "PK";

export function parseStateFile(stored: Buffer): StateFile {
  if (isZip(stored)) return { kind: "plan", encrypted: false, bytes: stored };
  const bytes = asUtf8(stored);
  const envelope = parseEnvelope(bytes);
  if (!envelope) return { kind: "state", encrypted: false, bytes, ...identityOf(bytes, { whole: true }) };
  const { serial, lineage } = envelope;
  return { kind: lineage === undefined ? "plan" : "state", encrypted: true, envelope, serial, lineage };
}

/**
 * Hosts write the serial and the lineage first. The rest of the state can be huge, so it is parsed only if those two
 * are not at the start, or if `whole` asks for proof that the state is complete.
 */
export function identityOf(state: Buffer, { whole = false } = {}): { serial: number; lineage: string } {
  const opening = whole ? undefined : /^[^[\]]*?"lineage"\s*:\s*"[^"]*"/.exec(state.toString("utf8", 0, 1024))?.[0];
  const quick = opening === undefined ? undefined : v.safeParse(identitySchema, `${opening}}`);
  const parsed = quick?.success ? quick : v.safeParse(identitySchema, state.toString());
  if (!parsed.success) throw notAState();
  return { serial: parsed.output.serial, lineage: parsed.output.lineage };
}

/** An envelope counts as encrypted even if it is damaged. */
export function isEncrypted(bytes: Buffer): boolean {
  try {
    return parseEnvelope(bytes) !== undefined;
  } catch {
    return true;
  }
}

/**
 * Encrypts a state or a plan unless it is encrypted already. A file that a kill cut short is encrypted all the same.
 */
export function encryptFile(bytes: Buffer, dataKey: DataKey): Buffer {
  if (isEncrypted(bytes)) return bytes;
  let identity: StateIdentity = {};
  try {
    if (!isZip(bytes)) identity = identityOf(bytes);
  } catch {
    // Without an identity the file can still be decrypted, to save what is left of it.
  }
  return sealEnvelope(bytes, dataKey, identity);
}

/**
 * Only the "serial" member at the top level is the state's own. A tool that sorts keys puts it after the outputs and
 * the resources, which may have members of that name too.
 */
function positionOfSerial(text: string): number {
  let depth = 0;
  let isInString = false;
  for (const { 0: token, index } of text.matchAll(/\\.|"serial"\s*:|["{}]/g)) {
    if (token === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (token === "{") depth++;
    else if (token === "}") depth--;
    else if (depth === 1) return index;
  }
  throw notAState();
}

/** The serial is raised in the text itself, because parsing and printing the state could round a number. */
export function withNextSerial(state: Buffer): Buffer {
  const { serial } = identityOf(state, { whole: true });
  const text = state.toString();
  const position = positionOfSerial(text);
  return Buffer.from(text.slice(0, position) + text.slice(position).replace(/\d+/, String(serial + 1)));
}
