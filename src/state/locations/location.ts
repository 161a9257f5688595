import { randomUUID } from "node:crypto";
import { hostname, userInfo } from "node:os";
import * as v from "valibot";
import { EncryptionError } from "../../encryption/errors.js";
import { printable } from "../../secrets/text.js";
import { maxStateBytes } from "../state-file.js";

const text = v.optional(v.string(), "");
const lockSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    ID: v.string(),
    Operation: text,
    Info: text,
    Who: text,
    Version: text,
    Created: v.optional(v.string()),
    Path: text,
  }),
);

/** A lock's members have the names under which hosts send and show them. */
export type Lock = v.InferOutput<typeof lockSchema>;

export function parseLock(bytes: Buffer): Lock | undefined {
  const parsed = v.safeParse(lockSchema, bytes.toString());
  return parsed.success ? parsed.output : undefined;
}

export const lockWithId = (ID: string): Lock => ({ ID, Operation: "", Info: "", Who: "", Version: "", Path: "" });

/** The request was understood and turned down, so repeating it is of no use. */
export class PermanentError extends EncryptionError {}

export class Locked extends PermanentError {
  constructor(
    readonly holder: Lock,
    next = `If that run is over, release it with "terraform force-unlock ${holder.ID}".`,
  ) {
    const { ID, Who, Operation, Created } = holder;
    const details = [Operation, Created && `since ${Created}`, `ID ${ID}`].filter(Boolean).join(", ");
    super(printable(`The state is locked by ${Who || "someone else"} (${details}). ${next}`));
  }
}

export const lockWasReleased = () =>
  new PermanentError(
    "This run's lock was released by someone else, so its state was not written. " +
      "Make sure that no other run is active, then push errored.tfstate.",
  );

export const changedBySomeoneElse = () =>
  new PermanentError(
    "Someone else changed the stored state during this run, so it was not overwritten. " +
      "Compare it with errored.tfstate before you push that file.",
  );

/** A location is where encrypted state is kept. It handles bytes, and knows no keys. */
export interface StateLocation {
  /** A read gives undefined only if there is certainly no state, because a host would then start a new one. */
  read(): Promise<Buffer | undefined>;
  /** `backup` is kept beside the state, where the location has no history of its own. */
  write(bytes: Buffer, lockId: string, backup?: Buffer): Promise<void>;
  /** Locking throws `Locked` if someone else holds the lock. It succeeds again for the holder's own id. */
  lock(lock: Lock): Promise<void>;
  /** Unlocking throws `Locked` if the lock has another id, and does nothing if there is none. */
  unlock(lock: Lock): Promise<void>;
  /** Fails if a write would be denied, and changes nothing. The lock must be held. */
  checkWritable?(lockId: string): Promise<void>;
  /** Makes the next write keep what is stored beside the bytes, such as an object's tags and server-side encryption. */
  keepSettings?(next: { isPlaintext: boolean }): Promise<void>;
  /** Some servers may ignore or refuse a write that does not raise the serial. */
  readonly needsNewSerial: boolean;
  /** A conditional write is refused unless the stored state is the one that was last read or written here. */
  readonly writesConditionally?: boolean;
  /** Without locking, `lock` and `unlock` do nothing. That is the case for an HTTP server with no lock address. */
  readonly lacksLocking?: boolean;
  close(): void;
}

export interface WorkspaceLocation extends StateLocation {
  /** The list holds the workspaces that have a state at the same address, but it may leave out the default one. */
  workspaces(): Promise<string[]>;
  remove(lockId: string): Promise<void>;
}

export const newLock = (operation: string): Lock => ({
  ...lockWithId(randomUUID()),
  Operation: operation,
  Who: `${userName()}@${hostname()}`,
  Created: new Date().toISOString(),
});

export async function whileLocked<T>(
  location: StateLocation,
  operation: string,
  work: (lockId: string) => Promise<T>,
): Promise<T> {
  const lock = newLock(operation);
  await location.lock(lock);
  try {
    return await work(lock.ID);
  } finally {
    await location.unlock(lock);
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run as a user id that has no name.
    return "unknown";
  }
}

/** An HTTP state server and an S3 bucket share these limits and proxy settings. */
export const stateTransportSettings = (variables: NodeJS.ProcessEnv) => ({
  proxy: { variables },
  timeoutMilliseconds: 240_000,
  maxReplyBytes: maxStateBytes,
  signal: new AbortController().signal,
});
