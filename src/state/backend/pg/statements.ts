import { type Lock, newLock, PermanentError } from "../../locations/location.js";
import type { WorkspaceStates } from "../encrypted-state.js";
import { loopbackPgBlock, loopbackSchema } from "../loopback.js";

export type Row = (string | Buffer)[];

export interface Statement {
  columns: number;
  run(parameters: Buffer[]): Promise<Row[]>;
}

export interface HeldLock {
  workspace: string;
  lock: Lock;
  holder: StatementHandler;
}

function requireOurSchema(schema: string | undefined): void {
  if (schema === loopbackSchema) return;
  throw new PermanentError(
    "A pg backend with another schema_name has reached credhub-tf. " +
      `Write the configuration's own as ${loopbackPgBlock}, and give a terraform_remote_state its own conn_str.`,
  );
}

/** Answers one connection of a host's pg backend. It recognises a few fixed statements, and runs no SQL. */
export class StatementHandler {
  /** `locks` is shared by all connections, and keyed by the row id that the host was told. */
  constructor(
    private readonly states: WorkspaceStates,
    private readonly locks: Map<string, HeldLock>,
    private readonly operation: string,
  ) {}

  prepare(sql: string): Statement {
    const schema = /(?:FROM|INTO) "([^"]*)"\./.exec(sql)?.[1];
    if (schema !== undefined) requireOurSchema(schema);
    const statement = (columns: number, run: Statement["run"]) => ({ columns, run });

    if (/^CREATE /.test(sql)) return statement(0, async () => []);
    if (/^select count\(1\) from information_schema\.schemata/.test(sql))
      return statement(1, async ([name]) => {
        requireOurSchema(name?.toString());
        return [["1"]];
      });
    if (/^SELECT name FROM/.test(sql))
      return statement(1, async () =>
        (await this.states.names()).flatMap((name) => (name === "default" ? [] : [[name]])),
      );
    if (/^SELECT data FROM/.test(sql)) return statement(1, ([name]) => this.#read(String(name)));
    if (/^INSERT INTO/.test(sql))
      return statement(0, ([name, data = Buffer.alloc(0)]) => this.#write(String(name), data));
    if (/^DELETE FROM/.test(sql)) return statement(0, ([name]) => this.states.remove(String(name)).then(() => []));
    if (/^SELECT \S+\.id, pg_try_advisory_lock/.test(sql))
      return statement(3, (parameters) => this.#lock(String(parameters.at(-1))));
    // The lock's id is a parameter of the statement, or else is written into its text.
    const idInText = /^SELECT pg_advisory_unlock\((.*)\)$/.exec(sql)?.[1];
    if (idInText) return statement(1, ([id]) => this.#unlock(String(id ?? idInText)));
    throw new PermanentError(
      "The host's pg backend sent a statement that credhub-tf does not know. Upgrade credhub-tf.",
    );
  }

  /** As in PostgreSQL, a connection's locks end with it. */
  async end(): Promise<void> {
    for (const id of [...this.locks.keys()]) await this.#unlock(id);
  }

  async #read(workspace: string): Promise<Row[]> {
    const plaintext = await (await this.states.get(workspace)).read();
    return plaintext ? [[plaintext]] : [];
  }

  async #write(workspace: string, plaintext: Buffer): Promise<Row[]> {
    // The host has a pool of connections, so a write need not come on the one that took the lock.
    const held = [...this.locks.values()].find((candidate) => candidate.workspace === workspace);
    await (await this.states.get(workspace)).write(plaintext, held?.lock.ID ?? null);
    return [];
  }

  /** If another run holds the lock, the host gets an error and not "false", so that it shows who the holder is. */
  async #lock(workspace: string): Promise<Row[]> {
    const lock = newLock(this.operation);
    await (await this.states.get(workspace)).lock(lock);
    const id = String(Math.max(0, ...[...this.locks.keys()].map(Number)) + 1);
    this.locks.set(id, { workspace, lock, holder: this });
    return [[id, "true", "true"]];
  }

  async #unlock(id: string): Promise<Row[]> {
    const held = this.locks.get(id);
    if (held?.holder !== this) return [["false"]];
    this.locks.delete(id);
    await (await this.states.get(held.workspace)).location.unlock(held.lock);
    return [["true"]];
  }
}
