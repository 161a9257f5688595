import { DiagnosticError } from "../framework/diagnostics.js";
import { type Fingerprinter, versionFingerprint } from "../secrets/fingerprint.js";
import type { OwnedKeys } from "../secrets/owned-keys.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import type { DestroyPolicy } from "./lifecycle/destroy-policy.js";
import { Ledger } from "./lifecycle/ledger.js";

/** What the configured provider gives to every data source and resource. */
export interface Session {
  /** Undefined while a setting is unknown, which happens only during a plan. */
  connection: Connection | undefined;
  plaintextInState: boolean | undefined;
  /** The default for resources that would otherwise delete their secret. */
  onDestroy: DestroyPolicy;
  /** Set in the calls of a resource that owns only some keys of its secret. */
  ownedKeys?: OwnedKeys;
}

export interface Connection {
  store: Store;
  fingerprint: Fingerprinter;
  /** Whether a fingerprint covers the value, under a key, and not the version's id. */
  isKeyed: boolean;
  ledger: Ledger;
  /**
   * Refresh and plan write nothing, so they can share reads: a CA costs one request however many certificates it signs.
   */
  readOnce(name: string): Promise<CurrentVersion>;
  /** A connection that shows only owned keys reads whole secrets, such as CAs, through this one. */
  whole?: Connection;
}

export function createConnection(store: Store, fingerprint: Fingerprinter): Connection {
  const reads = new Map<string, Promise<CurrentVersion>>();
  return {
    store,
    fingerprint,
    isKeyed: fingerprint !== versionFingerprint,
    ledger: new Ledger(store.rules.nameKey),
    readOnce(name) {
      const reading = reads.get(store.rules.nameKey(name)) ?? store.read(name);
      reads.set(store.rules.nameKey(name), reading);
      return reading;
    },
  };
}

/** The connection for secrets other than the caller's own, which are always read whole. */
export const toWholeSecrets = (connection: Connection) => connection.whole ?? connection;

/** A setting that is unknown never falls back to a variable, which could name another server. */
export function connected({ connection }: Session): Connection {
  if (connection) return connection;
  throw new DiagnosticError(
    "Provider settings are not known yet",
    "The provider block depends on a value that is only known after apply, so the store cannot be read now. " +
      "Add depends_on to a data source to read it during apply, " +
      "or apply what the provider block depends on first, with -target.",
  );
}
