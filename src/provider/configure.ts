import type { Call } from "../framework/definitions.js";
import { DiagnosticError } from "../framework/diagnostics.js";
import { type Config, isKnown, type Pending } from "../framework/schema.js";
import { unknown } from "../framework/values.js";
import { type Fingerprinter, hmacFingerprinter, minimumKeyLength, versionFingerprint } from "../secrets/fingerprint.js";
import { Plaintext } from "../secrets/plaintext.js";
import type { openStore } from "../stores/factory.js";
import { type DestroyPolicy, destroyPolicies } from "./lifecycle/destroy-policy.js";
import { refuseSealedUses } from "./readers/sealing.js";
import { createConnection, type Session } from "./session.js";
import type { settingsSchema } from "./settings.js";

// A plan starts the provider three times, and only one start opens a store, so the store's code is loaded on demand.
const openConfiguredStore: typeof openStore = async (...args) =>
  (await import("../stores/factory.js")).openStore(...args);

export async function configure(
  config: Pending<Config<typeof settingsSchema>>,
  { signal, trace, notify, report }: Call,
  open = openConfiguredStore,
): Promise<Session> {
  const plaintextInState = config.plaintext_in_state === unknown ? undefined : config.plaintext_in_state === true;
  await refuseSealedUses(plaintextInState !== false, report);
  // While `on_destroy` is unknown, a plan warns of the harshest outcome.
  const onDestroy = config.on_destroy === unknown ? "delete" : (config.on_destroy ?? destroyPolicyFromEnvironment());
  if (!isKnown(config)) return { connection: undefined, plaintextInState, onDestroy };

  const fingerprint = config.fingerprint_mode === "hmac" ? keyedFingerprinter() : versionFingerprint;
  const store = await open(config, { signal, trace, notify });
  // Logging in here makes a bad login one error, not one for each read.
  await store.server.connect();
  return { connection: createConnection(store, fingerprint), plaintextInState, onDestroy };
}

function destroyPolicyFromEnvironment(): DestroyPolicy {
  const text = process.env.CREDHUB_ON_DESTROY?.trim().toLowerCase() || "trash";
  const policy = destroyPolicies.find((candidate) => candidate === text);
  if (policy) return policy;
  throw new DiagnosticError(
    "Invalid CREDHUB_ON_DESTROY",
    `It must be one of: ${destroyPolicies.join(", ")}, without quotes. Correct the variable, or unset it.`,
  );
}

function keyedFingerprinter(): Fingerprinter {
  const key = process.env.CREDHUB_FINGERPRINT_KEY?.trim() ?? "";
  if (key.length >= minimumKeyLength) return hmacFingerprinter(new Plaintext(key));
  throw new DiagnosticError(
    "No usable fingerprint key",
    `fingerprint_mode = "hmac" needs a key of ${minimumKeyLength} characters or more in CREDHUB_FINGERPRINT_KEY, ` +
      `which is ${key ? "shorter" : "not set"}. ` +
      'Make one with "openssl rand -hex 32", and use the same key for every run.',
    ["fingerprint_mode"],
  );
}
