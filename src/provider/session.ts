import type { Call } from "../framework/definitions.js";
import { DiagnosticError } from "../framework/diagnostics.js";
import { ManagedSecret, type Place } from "../managed/secret.js";
import type { SecretVersion } from "../secrets/credential.js";
import { type Fingerprinter, versionFingerprint } from "../secrets/fingerprint.js";
import type { Store } from "../stores/store.js";
import { Deliveries } from "./lifecycle/delivery.js";
import type { DestroyPolicy } from "./lifecycle/destroy-policy.js";
import { Ledger } from "./lifecycle/ledger.js";

/** The configured provider gives one session to all its data sources and resources. */
export interface Session {
  /** There is no connection while a setting is unknown, which happens only during a plan. */
  connection: Connection | undefined;
  plaintextInState: boolean | undefined;
  /** This policy is the default for resources that would otherwise remove their secret. */
  onDestroy: DestroyPolicy;
}

export interface Connection {
  store: Store;
  fingerprint: Fingerprinter;
  /** A keyed fingerprint covers the value, whereas the default one covers the version's id. */
  isKeyed: boolean;
  ledger: Ledger;
  deliveries: Deliveries;
  /** An ephemeral resource learns through this which versions it delivers. */
  onRead?: (version: SecretVersion) => void;
}

export function createConnection(store: Store, fingerprint: Fingerprinter): Connection {
  const ledger = new Ledger(store.rules.nameKey);
  return {
    store,
    fingerprint,
    isKeyed: fingerprint !== versionFingerprint,
    ledger,
    deliveries: new Deliveries(ledger),
  };
}

/** A step that fails once a value is in place is only a warning, since an error would keep the value out of state. */
export function secretAt(place: Place, call: Call & Session): ManagedSecret {
  const { store, ledger } = connected(call);
  const warn = (caveat: string) => call.report.warn("The value is in place, but a step was left undone", caveat);
  return new ManagedSecret(
    { store, warn, onMerge: (replaced, written) => ledger.recordMerge(replaced, written) },
    place,
  );
}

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
