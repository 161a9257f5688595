import type { Call } from "../../framework/definitions.js";
import type { Diagnostics } from "../../framework/diagnostics.js";
import type { Config, Pending, Schema, State } from "../../framework/schema.js";
import type { CredentialType, SecretVersion } from "../../secrets/credential.js";
import type { PublicParts } from "../../secrets/public-parts.js";
import type { CurrentVersion, Store, WriteOptions } from "../../stores/store.js";
import type { Session } from "../session.js";
import type { Notes } from "./notes.js";
import type { ManagedConfig, ManagedState } from "./schema.js";

export interface Comparison<S extends Schema> {
  config: Config<S> & ManagedConfig;
  prior: State<S> & ManagedState;
  notes: Notes;
  /** The current version is not the one that this resource wrote. */
  drifted: boolean;
  store: Store;
  report: Diagnostics;
}

/** What sets one kind of managed secret apart. The life cycle around it is shared. */
export interface Family<S extends Schema = Schema> {
  name: string;
  description: string;
  schema: S;
  /** A generated value cannot be written again without CredHub taking it as set by hand. */
  generated: boolean;
  type(config: Config<S>): CredentialType;
  validate?(config: Pending<Config<S> & ManagedConfig>, report: Diagnostics): void;
  /** Rules that depend on the provider's settings or its store. */
  checkPlan?(config: Pending<Config<S> & ManagedConfig>, call: Call & Session): void;
  /** Computed attributes, by the public part that each shows. */
  publicAttributes?: Record<string, Exclude<keyof PublicParts, "withheld">>;
  /** The arguments that an imported version implies, so that generated configuration keeps its strength. */
  importedArguments?(version: SecretVersion, store: Store): Partial<State<S>> | Promise<Partial<State<S>>>;
  /** Looks over the current version at each refresh. */
  inspect?(state: State<S>, version: CurrentVersion, call: Call & Session): Promise<Notes>;
  /** Arguments that play no part in this plan, so that their being unknown changes nothing. */
  disregards?(config: Pending<Config<S>>, prior: State<S>, notes: Notes): Partial<Config<S>>;
  /** Why the configuration, or a version written elsewhere, calls for a new version. */
  reasonToWrite(comparison: Comparison<S>): Promise<string | undefined>;
  /** Whether an existing version is what the configuration asks for. */
  accepts(config: Config<S>, version: SecretVersion, store: Store): Promise<boolean>;
  write(config: Config<S> & ManagedConfig, options: WriteOptions, call: Call & Session): Promise<SecretVersion>;
}
