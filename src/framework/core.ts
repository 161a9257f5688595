import { randomUUID } from "node:crypto";
import { describeCrash, log } from "../plugin/log.js";
import type {
  Action,
  Call,
  Close,
  Described,
  Lister,
  MoveSource,
  Provider,
  Reader,
  Resource,
  ShowProgress,
  Stored,
} from "./definitions.js";
import { DiagnosticError, Diagnostics } from "./diagnostics.js";
import {
  appliedState,
  configAsPlanned,
  type Overrides,
  pending,
  plannedState,
  withoutWriteOnly,
} from "./plan-rules.js";
import type { Schema } from "./schema.js";
import { validateAttributes } from "./validate.js";
import { isWhollyKnown, mapValues, type ObjectValue } from "./values.js";

/** An instance is a resource as the host holds it. Its state is null if the resource does not exist. */
export interface Instance {
  state: ObjectValue | null;
  notes: unknown;
}

export interface Planned extends Instance {
  /** A change to these attributes needs a replacement. */
  replace: string[];
}

export interface Query {
  config: ObjectValue;
  limit: number;
}

export interface Listed {
  displayName: string;
  state: ObjectValue;
  identity: ObjectValue | null;
}

// Handlers are typed by their own schema, which the core cannot see; the codec checks each result against it.
const asValues = (result: object | undefined) => (result ?? {}) as Overrides;

const trace: Call["trace"] = (message, fields) => log("debug", message, fields);

/** The core runs the provider's life cycle, and knows no wire format. */
export class Core<Session> {
  #session: Session | undefined;
  #run = new AbortController();
  readonly #closers = new Map<string, Close>();
  readonly #notified = new Set<string>();
  readonly #unshownNotices: [summary: string, detail: string][] = [];

  constructor(readonly provider: Provider<Session>) {}

  /** Whatever `work` throws becomes a diagnostic, and there is then no result. */
  async run<T>(work: (call: Call) => T | Promise<T>): Promise<{ result?: T; report: Diagnostics }> {
    const report = new Diagnostics();
    try {
      return { result: await work({ signal: this.#run.signal, report, trace, notify: this.#notify }), report };
    } catch (error) {
      this.#report(error, report);
      return { report };
    } finally {
      for (const [summary, detail] of this.#unshownNotices.splice(0)) report.warn(summary, detail);
    }
  }

  readonly #notify: Call["notify"] = (summary, detail) => {
    log("warn", summary, { detail });
    if (!this.#notified.has(summary)) this.#unshownNotices.push([summary, detail]);
    this.#notified.add(summary);
  };

  stop(): void {
    log("info", "Stopping the calls in flight");
    this.#run.abort();
  }

  validate(definition: Described, config: ObjectValue, report: Diagnostics): boolean {
    validateAttributes(definition.schema, config, report);
    if (!report.failed) definition.validate?.(pending(config), report);
    return !report.failed;
  }

  async configure(config: ObjectValue, call: Call): Promise<void> {
    // A plugin that is being debugged outlives the run that stopped it.
    if (this.#run.signal.aborted) this.#run = new AbortController();
    if (!this.validate(this.provider, config, call.report)) return;
    this.#session = await this.provider.configure(pending(config), { ...call, signal: this.#run.signal });
  }

  async readDataSource(reader: Reader<Session>, config: ObjectValue, call: Call): Promise<ObjectValue | null> {
    if (!this.validate(reader, config, call.report)) return null;
    const computed = asValues(await reader.read(config, this.#withSession(call)));
    return mapValues(config, (configured, name) => computed[name] ?? configured);
  }

  /**
   * Unlike a data source, an ephemeral resource must echo its configured arguments exactly. The host hands the `lease`
   * back when it closes the resource.
   */
  async openEphemeral(
    reader: Reader<Session>,
    config: ObjectValue,
    call: Call,
  ): Promise<{ result: ObjectValue | null; lease?: string }> {
    if (!isWhollyKnown(config)) return { result: plannedState(reader.schema, config, null, {}) };
    if (!this.validate(reader, config, call.report)) return { result: null };
    const session = this.#withSession(call);
    const { computed, close } = (await reader.open?.(config, session)) ?? {
      computed: await reader.read(config, session),
    };
    const result = mapValues(config, (configured, name) => configured ?? asValues(computed)[name] ?? null);
    if (!close) return { result };
    const lease = randomUUID();
    this.#closers.set(lease, close);
    return { result, lease };
  }

  async closeEphemeral(lease: string, call: Call): Promise<void> {
    const close = this.#closers.get(lease);
    this.#closers.delete(lease);
    await close?.(call);
  }

  async refresh(resource: Resource<Session>, stored: Stored<Schema>, call: Call): Promise<Instance> {
    const fresh = await resource.refresh(stored, this.#withSession(call));
    return { state: fresh && withoutWriteOnly(resource.schema, asValues(fresh.state)), notes: fresh?.notes };
  }

  /**
   * `config` is not validated again here, because it comes after `ignore_changes` and so may break the rules. Hosts
   * validate just before they plan.
   */
  async plan(resource: Resource<Session>, config: ObjectValue | null, prior: Instance, call: Call): Promise<Planned> {
    const stored = prior.state && { state: prior.state, notes: prior.notes };
    if (!config) {
      const destroy = stored && resource.planDestroy?.(stored, this.#withSession(call));
      return { state: null, notes: destroy?.notes ?? prior.notes, replace: [] };
    }
    const plan = await (stored
      ? resource.planUpdate(pending(config), stored, this.#withSession(call))
      : resource.planCreate(pending(config), prior.notes, this.#withSession(call)));
    return {
      state: plannedState(resource.schema, config, prior.state, asValues(plan.computed)),
      notes: plan.notes ?? prior.notes,
      replace: plan.replace ?? [],
    };
  }

  /** The notes in `prior` come from the plan, and not from state. */
  async apply(
    resource: Resource<Session>,
    change: { config: ObjectValue | null; planned: ObjectValue | null; prior: Instance },
    call: Call,
  ): Promise<Instance> {
    const { config, planned, prior } = change;
    const stored = prior.state && { state: prior.state, notes: prior.notes };
    if (!config || !planned) {
      if (stored) await resource.delete(stored, this.#withSession(call));
      return { state: null, notes: undefined };
    }
    const view = { config: configAsPlanned(resource.schema, config, planned), planned: pending(planned) };
    const { computed, notes, failure } = await (stored
      ? resource.update(view, stored, this.#withSession(call))
      : resource.create(view, this.#withSession(call)));
    if (failure !== undefined) this.#report(failure, call.report);
    return { state: appliedState(planned, asValues(computed)), notes };
  }

  async import(resource: Resource<Session>, id: string, call: Call): Promise<Instance> {
    const { computed, notes } = await resource.import(id, this.#withSession(call));
    return { state: withoutWriteOnly(resource.schema, asValues(computed)), notes };
  }

  async importByIdentity(resource: Resource<Session>, identity: ObjectValue, call: Call): Promise<Instance | null> {
    validateAttributes(resource.identity.schema, identity, call.report);
    if (call.report.failed) return null;
    return this.import(resource, await resource.identity.importId(identity, this.#withSession(call)), call);
  }

  identify({ identity }: Resource<Session>, state: ObjectValue | null, call: Call): ObjectValue | null {
    return state && identity.of(state, this.#withSession(call));
  }

  async move(resource: Resource<Session>, source: MoveSource): Promise<ObjectValue> {
    if (resource.move) return withoutWriteOnly(resource.schema, asValues(await resource.move(source)));
    throw new DiagnosticError(
      "This resource cannot be moved here",
      `A ${source.type} cannot become a ${resource.name}. ` +
        "Use a removed block that does not destroy, and an import block.",
    );
  }

  async list(lister: Lister<Session>, resource: Resource<Session>, query: Query, call: Call): Promise<Listed[]> {
    if (!this.validate(lister, query.config, call.report)) return [];
    const found = await lister.list(query.config, query.limit, this.#withSession(call));
    return found.map(({ displayName, attributes }) => {
      const state = withoutWriteOnly(resource.schema, asValues(attributes));
      return { displayName, state, identity: this.identify(resource, state, call) };
    });
  }

  planAction(action: Action<Session>, config: ObjectValue, call: Call): void {
    if (this.validate(action, config, call.report)) action.plan(pending(config), this.#withSession(call));
  }

  /** The action is planned again first, because its arguments may not have been known until now. */
  async invokeAction(action: Action<Session>, config: ObjectValue, show: ShowProgress, call: Call): Promise<void> {
    this.planAction(action, config, call);
    if (!call.report.failed) await action.invoke(config, show, this.#withSession(call));
  }

  #withSession(call: Call): Call & Session {
    if (this.#session) return { ...call, ...this.#session };
    throw new DiagnosticError("Provider not configured", "Correct the provider's earlier error, then run again.");
  }

  #report(error: unknown, report: Diagnostics): void {
    const { summary, detail, path } = this.#explain(error);
    report.error(summary, detail, path);
  }

  #explain(error: unknown): DiagnosticError {
    const explained = error instanceof DiagnosticError ? error : this.provider.explain(error);
    if (explained) return explained;
    if (this.#run.signal.aborted)
      return new DiagnosticError("Interrupted", "The run was stopped before this call finished.");
    return new DiagnosticError(
      "Bug in the provider",
      `Please report this. The error's message is withheld in case it quotes a secret.\n\n${describeCrash(error)}`,
    );
  }
}
