import type { Reader } from "../../framework/definitions.js";
import { DiagnosticError } from "../../framework/diagnostics.js";
import { readPublished, readVersion } from "../../managed/reading.js";
import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import type { OwnedKeys } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { foreignVersion, orMissing } from "../../stores/errors.js";
import type { CurrentVersion } from "../../stores/store.js";
import { nameInValueId, valueIdOf } from "../../stores/unversioned.js";
import type { Connection, Session } from "../session.js";

/** A secret without versions gets an id only if fingerprints are keyed. */
export async function readByName(connection: Connection, name: string, keys?: OwnedKeys): Promise<CurrentVersion> {
  const { store, fingerprint, isKeyed } = connection;
  const version = await readPublished(store, name, keys);
  connection.onRead?.(version);
  return version.id || !isKeyed ? version : { ...version, id: valueIdOf(version, fingerprint) };
}

/** An id pins a version. A secret without versions is pinned by its value, and cannot be read once that changes. */
export async function readById(
  connection: Connection,
  id: string,
  name?: string,
  keys?: OwnedKeys,
): Promise<SecretVersion> {
  const pinned = nameInValueId(id);
  if (!pinned || connection.store.rules.nameFault(pinned)) {
    const version = await readVersion(connection.store, id, name, keys);
    connection.onRead?.(version);
    return version;
  }
  if (name !== undefined && withLeadingSlash(name) !== pinned) throw foreignVersion(pinned, name);
  const current = await orMissing(readByName(connection, pinned, keys));
  if (current?.id === id) return current;
  throw new DiagnosticError(
    "The secret has changed since the plan",
    `${quoted(pinned)} no longer has the value that the plan showed, and its mount keeps no earlier one. Plan again. ` +
      "If nobody changed it, check that this run has the plan's fingerprint_mode and CREDHUB_FINGERPRINT_KEY.",
  );
}

/**
 * A data source must save something that changes with the secret, and a guess could be checked against any unkeyed hash
 * of the value.
 */
export function requirePinned({ id, name }: SecretVersion): void {
  if (id) return;
  throw new DiagnosticError(
    "This secret has no versions",
    `${quoted(name)} is on a mount that keeps no versions, so a data source can only pin it by a keyed fingerprint. ` +
      'Set fingerprint_mode = "hmac" on the provider, or read it by name with an ephemeral resource.',
  );
}

/** The ephemeral resource reports whether the versions that it delivers reach their consumers. */
export function trackingDelivery(reader: Reader<Session>): Reader<Session> {
  return {
    ...reader,
    async open(config, call) {
      const ids = new Set<string>();
      const connection = call.connection && { ...call.connection, onRead: ({ id }: SecretVersion) => void ids.add(id) };
      const computed = await reader.read(config, { ...call, connection });
      return { computed, close: await connection?.deliveries.open(ids, call) };
    },
  };
}
