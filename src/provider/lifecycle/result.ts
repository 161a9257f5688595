import type { Call } from "../../framework/definitions.js";
import { metadataText, type SecretVersion } from "../../secrets/credential.js";
import type { Store } from "../../stores/store.js";
import { connected, type Session } from "../session.js";
import { attributesOf } from "./attributes.js";
import type { ResourceKind } from "./kind.js";
import type { PrivateNotes } from "./notes.js";
import type { ManagedConfig } from "./schema.js";

/** While metadata waits for the next version, state shows the configured metadata and the notes keep the store's. */
export function metadataWaits(kind: ResourceKind, config: ManagedConfig, store: Store): boolean {
  return config.metadata !== null && kind.isGenerated && !store.setMetadata;
}

/** The resource takes this version as its own, so its notes and its rotation interval start afresh. */
export function resultFor(kind: ResourceKind, config: ManagedConfig, version: SecretVersion, call: Call & Session) {
  const notes: PrivateNotes = {
    written: version.id,
    stage: config.staged ? "unknown" : undefined,
    storedMetadata: metadataWaits(kind, config, connected(call).store) ? metadataText(version.metadata) : undefined,
  };
  return { computed: attributesOf(kind, version, { ...config, last_generation: null }, call), notes };
}
