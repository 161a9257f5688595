import type { Call } from "../../framework/definitions.js";
import type { Diagnostics } from "../../framework/diagnostics.js";
import type { Config, Pending, Schema, State } from "../../framework/schema.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { NewValue, ValueRules } from "../../managed/slot.js";
import type { Credential, CredentialType, SecretVersion } from "../../secrets/credential.js";
import type { PublicParts } from "../../secrets/public-parts.js";
import type { RecipeRecord } from "../../secrets/records.js";
import type { CurrentVersion } from "../../stores/store.js";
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

export interface Write {
  value: NewValue;
  written: SecretVersion;
  replaced: SecretVersion | null;
}

/** A kind holds what sets one resource type apart, such as `credhub_password`. The life cycle around it is shared. */
export interface ResourceKind<S extends Schema = Schema> {
  name: string;
  description: string;
  schema: S;
  /** The store makes a generated value, whereas the configuration supplies any other. */
  isGenerated: boolean;
  /** A placeholder owns its name and metadata, and never writes a value. It has no keys, and nothing is moved to it. */
  isPlaceholder?: boolean;
  /** The type is undefined while the argument that sets it is unknown. */
  type(config: Pending<Config<S>>): CredentialType | undefined;
  validate?(config: Pending<Config<S> & ManagedConfig>, report: Diagnostics): void;
  /** Arguments that a new version needs, but that an import may not know, are checked here and not in `validate`. */
  validateComplete?(config: Pending<Config<S> & ManagedConfig>, report: Diagnostics): void;
  /** Rules that depend on the provider's settings or its store are checked here, since `validate` sees neither. */
  checkPlan?(config: Pending<Config<S> & ManagedConfig>, call: Call & Session): void;
  /** The store's rules for a new version are checked only by a plan that would write one. */
  checkWrite?(
    config: Pending<Config<S> & ManagedConfig>,
    secret: ManagedSecret,
    predecessor?: Predecessor,
  ): void | Promise<void>;
  /** Each key names a computed attribute, and its value names the public part that the attribute shows. */
  publicAttributes?: Record<string, Exclude<keyof PublicParts, "withheld">>;
  /** An import records the arguments that its version implies, so that generated configuration is no weaker. */
  importedArguments?(version: SecretVersion, connection: Connection): Partial<State<S>> | Promise<Partial<State<S>>>;
  /** Each refresh lets the kind look over the current version, and adds the result to the resource's notes. */
  inspect?(state: State<S>, version: CurrentVersion, call: Call & Session): Promise<PrivateNotes>;
  /** A version that was written elsewhere can make arguments in state untrue, so refresh saves these corrections. */
  argumentsAfterDrift?(state: State<S>, version: SecretVersion, rules: ValueRules): Partial<State<S>>;
  /** The arguments are compared with state and the store. There are no facts while a relevant argument is unknown. */
  observeValue(edit: Edit<S>, secret: ManagedSecret): Promise<ValueFacts | undefined>;
  /** Names the argument by which the resource puts its own value back. By default that takes `on_drift = "repair"`. */
  repairedBy?(config: Config<S> & ManagedConfig): string | undefined;
  /** A supplied value is undefined until all of it is known. */
  suppliedValue?(config: Pending<Config<S>>): Credential | undefined;
  /** An adoption asks whether the existing version is what the arguments ask for. */
  matches(config: Config<S>, version: SecretVersion, rules: ValueRules): Promise<boolean>;
  /** Says how to rotate a version that the resource has taken over. */
  recipeToRecord?(config: Config<S>, version: SecretVersion, secret: ManagedSecret): Promise<RecipeRecord | undefined>;
  /** Gives the value that is to be written, or the recipe for it. */
  newValue(config: Config<S> & ManagedConfig, secret: ManagedSecret, predecessor?: Predecessor): Promise<NewValue>;
  /** Warns of whatever the store made of the value that the arguments did not ask for. */
  checkWritten?(config: Config<S>, write: Write, report: Diagnostics): void;
}
