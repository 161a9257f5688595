import type { Call } from "../../framework/definitions.js";
import type { Diagnostics } from "../../framework/diagnostics.js";
import type { Config, Pending, Schema, State } from "../../framework/schema.js";
import type { Credential, CredentialType, SecretVersion } from "../../secrets/credential.js";
import type { PublicParts } from "../../secrets/public-parts.js";
import type { CurrentVersion, Store, WriteOptions } from "../../stores/store.js";
import type { Connection, Session } from "../session.js";
import type { ValueFacts } from "./facts.js";
import type { PrivateNotes } from "./notes.js";
import type { Predecessor } from "./predecessor.js";
import type { ManagedConfig, ManagedState } from "./schema.js";

export interface Edit<S extends Schema> {
  config: Pending<Config<S> & ManagedConfig>;
  prior: State<S> & ManagedState;
  notes: PrivateNotes;
}

/** What sets one resource type apart, such as `credhub_password`. The life cycle around it is shared. */
export interface ResourceKind<S extends Schema = Schema> {
  name: string;
  description: string;
  schema: S;
  /** Whether the store makes the value, as opposed to the configuration supplying it. */
  isGenerated: boolean;
  /** Undefined while the argument that sets the type is unknown. */
  type(config: Pending<Config<S>>): CredentialType | undefined;
  validate?(config: Pending<Config<S> & ManagedConfig>, report: Diagnostics): void;
  /** Reports the arguments that a new version needs, and that an import may be unable to tell. */
  validateComplete?(config: Pending<Config<S> & ManagedConfig>, report: Diagnostics): void;
  /** Rules that depend on the provider's settings or its store. */
  checkPlan?(config: Pending<Config<S> & ManagedConfig>, call: Call & Session): void;
  /** The store's rules for a new version. Only a plan that would write one checks them. */
  checkWrite?(
    config: Pending<Config<S> & ManagedConfig>,
    call: Call & Session,
    predecessor?: Predecessor,
  ): void | Promise<void>;
  /** Computed attributes, by the public part that each shows. */
  publicAttributes?: Record<string, Exclude<keyof PublicParts, "withheld">>;
  /** The arguments that an imported version implies, so that generated configuration keeps its strength. */
  importedArguments?(version: SecretVersion, connection: Connection): Partial<State<S>> | Promise<Partial<State<S>>>;
  /** Looks over the current version at each refresh. */
  inspect?(state: State<S>, version: CurrentVersion, call: Call & Session): Promise<PrivateNotes>;
  /** Corrects the arguments in state that a version written elsewhere has made untrue. */
  argumentsAfterDrift?(state: State<S>, version: SecretVersion, store: Store): Partial<State<S>>;
  /** Compares the arguments with state and the store. Undefined while one that matters is unknown. */
  observeValue(edit: Edit<S>, store: Store): Promise<ValueFacts | undefined>;
  /** The value that the configuration supplies, once it is known. */
  suppliedValue?(config: Pending<Config<S>>): Credential | undefined;
  /** Whether an existing version is what the arguments ask for. */
  matches(config: Config<S>, version: SecretVersion, store: Store): Promise<boolean>;
  /** Tells the store how to rotate a version that the resource has taken over. It never fails. */
  recordArguments?(config: Config<S>, id: string, session: Session): Promise<void>;
  write(
    config: Config<S> & ManagedConfig,
    options: WriteOptions,
    call: Call & Session,
    predecessor?: Predecessor,
  ): Promise<SecretVersion>;
}
