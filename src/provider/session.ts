import { DiagnosticError } from "../framework/diagnostics.js";
import { type Fingerprinter, versionFingerprint } from "../secrets/fingerprint.js";
import type { OwnedKeys } from "../secrets/owned-keys.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import type { DestroyPolicy } from "./lifecycle/destroy-policy.js";
import { Ledger } from "./lifecycle/ledger.js";

/** The configured provider gives one session to all its data sources and resources. */
export interface Session {
  /** There is no connection while a setting is unknown, which happens only during a plan. */
  connection: Connection | undefined;
  plaintextInState: boolean | undefined;
  /** This policy is the default for resources that would otherwise delete their secret. */
  onDestroy: DestroyPolicy;
  /** A resource that owns only some keys of its secret has those keys in each of its calls. */
  ownedKeys?: OwnedKeys;
}

export interface Connection {
  store: Store;
  fingerprint: Fingerprinter;
  /** A keyed fingerprint covers the value, whereas the default one covers the version's id. */
  isKeyed: boolean;
  ledger: Ledger;
  /** Refresh and plan write nothing, so they share reads. A CA then costs one request for all that it signs. */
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

/** An owner of keys needs this connection for other secrets, such as its CA, because those are read whole. */
export const toWholeSecrets = (connection: Connection) => connection.whole ?? connection;

/** An unknown setting is an error here, because falling back to its environment variable could reach another server. */
export function connected({ connection }: Session): Connection {
  if (connection) return connection;
  throw new DiagnosticError(
    "Provider settings are not known yet",
    "The provider block depends on a value that is only known after apply, so the store cannot be read now. " +
      "Add depends_on to a data source to read it during apply, " +
      "or apply what the provider block depends on first, with -target.",
  );
}
