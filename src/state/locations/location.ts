import { randomUUID } from "node:crypto";
import { hostname, userInfo } from "node:os";
import * as v from "valibot";
import { EncryptionError } from "../../encryption/errors.js";
import { printable } from "../../secrets/text.js";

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

/** A lock in the form that hosts send and show. */
export type Lock = v.InferOutput<typeof lockSchema>;

export function parseLock(bytes: Buffer): Lock | undefined {
  const parsed = v.safeParse(lockSchema, bytes.toString());
  return parsed.success ? parsed.output : undefined;
}

export const lockWithId = (ID: string): Lock => ({ ID, Operation: "", Info: "", Who: "", Version: "", Path: "" });

/** The request was understood and turned down, so repeating it is of no use. */
export class Refusal extends EncryptionError {}

export class Locked extends Refusal {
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
  new Refusal(
    "This run's lock was released by someone else, so its state was not written. " +
      "Make sure that no other run is active, then push errored.tfstate.",
  );

/** A location is where encrypted state is kept. It handles bytes, and knows no keys. */
export interface StateLocation {
  /** Resolves with undefined only if there is certainly no state. */
  read(): Promise<Buffer | undefined>;
  /** `backup` is kept beside the state, where the location has no history of its own. */
  write(bytes: Buffer, lockId: string, backup?: Buffer): Promise<void>;
  /** Takes the lock or throws `Locked`. It succeeds again for the holder's own id. */
  lock(lock: Lock): Promise<void>;
  /** Releases this lock. If none is given, the lock is released whoever holds it. */
  unlock(lock: Lock | undefined): Promise<void>;
  /** This is true for a server that may ignore or refuse a write that does not raise the serial. */
  readonly needsNewSerial: boolean;
  /** This is true if a write is refused unless the stored state is the one that was last read or written here. */
  readonly writesConditionally?: boolean;
  /** This is true if `lock` and `unlock` do nothing, as for an HTTP server without a lock address. */
  readonly lacksLocking?: boolean;
  close(): void;
}

/** The location of one workspace's state, in a backend that has workspaces. */
export interface WorkspaceLocation extends StateLocation {
  /** Names the workspaces that have a state at the same address. The default one may be left out. */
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
