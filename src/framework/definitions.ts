import type { DiagnosticError, Diagnostics } from "./diagnostics.js";
import type { Computed, Config, Pending, Schema, State } from "./schema.js";
import type { ObjectValue } from "./values.js";

export interface Call {
  /** The signal fires when the user interrupts the run. */
  signal: AbortSignal;
  report: Diagnostics;
  /** A trace goes to the host's log at debug level. Fields must hold no secret. */
  trace(message: string, fields: Record<string, string | number>): void;
  /**
   * A notice is logged at once, and shown as a warning by the next call that ends. Each summary is shown only once. A
   * handler may keep this function, and use it after its own call has ended.
   */
  notify(summary: string, detail: string): void;
}

export interface Described<S extends Schema = Schema> {
  name: string;
  description: string;
  schema: S;
  /** Rules that span attributes go here. They are checked only if each attribute has passed its own. */
  validate?(config: Pending<Config<S>>, report: Diagnostics): void;
}

/** A reader is a data source or an ephemeral resource. `Session` is what the provider's `configure` returned. */
export interface Reader<Session, S extends Schema = Schema> extends Described<S> {
  read(config: Config<S>, call: Call & Session): Promise<Computed<S>>;
  /** An ephemeral resource that must know when it is closed is opened through this, in place of `read`. */
  open?(config: Config<S>, call: Call & Session): Promise<{ computed: Computed<S>; close?: Close | undefined }>;
}

/** Hosts close an ephemeral resource once all its consumers have succeeded. They skip that if one has not. */
export type Close = (call: Call) => Promise<void>;

/** Beside a resource's attributes the host keeps notes, its private state, which the user does not see. */
export interface Stored<S extends Schema> {
  state: State<S>;
  /** Notes may be any JSON. They come back from a file, so they must be validated before use. */
  notes?: unknown;
}

export interface Plan<S extends Schema> {
  /** Computed attributes left out keep their prior value, or are unknown in a new resource. */
  computed?: Partial<Pending<State<S>>>;
  replace?: string[];
  /** Apply receives these notes, or the prior ones if they are left out. */
  notes?: unknown;
}

export interface Change<S extends Schema> {
  /** The arguments are as the plan saw them, so those under `ignore_changes` have their prior values. */
  config: Config<S>;
  planned: Pending<State<S>>;
}

/** After an apply, only the attributes that the plan left unknown are taken from `computed`. An import takes all. */
export interface Applied<S extends Schema> {
  computed: Partial<State<S>>;
  notes?: unknown;
  /** This error is reported although there is a result to save. The host taints a resource that is created so. */
  failure?: unknown;
}

/** An identity tells one object from all others, for import blocks and query results. */
export interface Identity<Session, S extends Schema = Schema> {
  /** An import block must give the required attributes, and may give the optional ones. */
  schema: Schema;
  /** The identity must not change while the resource holds the same object. It is null while it holds none. */
  of(state: State<S>, session: Session): ObjectValue | null;
  importId(identity: ObjectValue, call: Call & Session): string | Promise<string>;
}

/** A move's source is the resource that a `moved` block names in `from`. */
export interface MoveSource {
  type: string;
  /** The state has the source's attributes as JSON, in its own provider's schema. */
  state: Uint8Array;
}

export interface Resource<Session, S extends Schema = Schema> extends Described<S> {
  identity: Identity<Session, S>;
  /** Null means that the object is gone. */
  refresh(stored: Stored<S>, call: Call & Session): Promise<Stored<S> | null>;
  /**
   * The host plans again at apply, and every value that was known must be the same, so a plan may not read the clock.
   */
  planUpdate(config: Pending<Config<S>>, prior: Stored<S>, call: Call & Session): Promise<Plan<S>>;
  /**
   * Hosts plan a replacement as an update and then as a creation, which gets the update's notes as `predecessor`.
   * A tainted resource skips the update. The creation's notes go to the `delete` that precedes it.
   */
  planCreate(config: Pending<Config<S>>, predecessor: unknown, call: Call & Session): Promise<Plan<S>>;
  planDestroy?(prior: Stored<S>, call: Call & Session): Pick<Plan<S>, "notes">;
  create(change: Change<S>, call: Call & Session): Promise<Applied<S>>;
  /** If it throws, the prior state is kept, so the next plan shows the work again. */
  update(change: Change<S>, prior: Stored<S>, call: Call & Session): Promise<Applied<S>>;
  delete(prior: Stored<S>, call: Call & Session): Promise<void>;
  /** The host refreshes the result straight away. */
  import(id: string, call: Call & Session): Promise<Applied<S>>;
  /** A move turns a resource of another type into this one. Terraform does not configure the provider first. */
  move?(source: MoveSource): Promise<Partial<State<S>>>;
}

/** A query gives one of these for each object that it has found. */
export interface Found {
  displayName: string;
  /** The attributes are those that importing the object would give. */
  attributes: object;
}

/** A lister finds objects for `terraform query`. It has the name of the resource type that can import them. */
export interface Lister<Session, S extends Schema = Schema> extends Described<S> {
  /** The host takes no more than `limit` results. */
  list(config: Config<S>, limit: number, call: Call & Session): Promise<Found[]>;
}

/** The user sees each message as one line while the action runs. */
export type ShowProgress = (message: string) => void;

/** An action is work that Terraform does on request. Nothing of it is saved in state. */
export interface Action<Session, S extends Schema = Schema> extends Described<S> {
  /** The plan should refuse whatever can be seen to be wrong before apply. */
  plan(config: Pending<Config<S>>, call: Call & Session): void;
  invoke(config: Config<S>, show: ShowProgress, call: Call & Session): Promise<void>;
}

export interface Provider<Session, S extends Schema = Schema> extends Described<S> {
  configure(config: Pending<Config<S>>, call: Call): Promise<Session>;
  /** The provider words its own errors for the user here. Any other error is reported as a bug, without its message. */
  explain(error: unknown): DiagnosticError | undefined;
  dataSources: readonly Reader<Session>[];
  ephemeralResources: readonly Reader<Session>[];
  resources: readonly Resource<Session>[];
  listResources: readonly Lister<Session>[];
  actions: readonly Action<Session>[];
}
