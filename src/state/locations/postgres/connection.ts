import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { EncryptionError } from "../../../encryption/errors.js";
import { backoff } from "../../../http/retry.js";
import { Queue } from "../../../secrets/queue.js";
import type { PostgresAddress } from "../../addresses/postgres-address.js";
import { postgresFailure, TransientError } from "./failures.js";
import { connectionAttempts } from "./settings.js";

const maxAttempts = 10;
// A server that has never answered is more likely misspelt or off than restarting.
const maxAttemptsAtFirstContact = 3;
const deadlineMilliseconds = 240_000;

export async function isStandby(client: pg.Client): Promise<boolean> {
  const { rows } = await client.query<{ is_standby: boolean }>("SELECT pg_is_in_recovery() AS is_standby");
  return rows[0]?.is_standby === true;
}

/**
 * Keeps one connection open, and opens it again when it breaks. Work is queued on that connection, and must be
 * safe to run more than once.
 */
export class RetryingConnection {
  /** A broken connection has lost its advisory locks, so the caller is told of the break. */
  onBreak = () => {};
  readonly #attempts: pg.ClientConfig[];
  readonly #name = `credhub-tf ${randomUUID()}`;
  #client: pg.Client | undefined;
  #hasConnected = false;
  #isClosed = false;
  readonly #queue = new Queue();

  constructor(address: PostgresAddress, variables: NodeJS.ProcessEnv) {
    this.#attempts = connectionAttempts(address, variables);
  }

  run<T>(work: (client: pg.Client) => Promise<T>): Promise<T> {
    return this.#queue.run(() => this.#runWithRetries(work));
  }

  close(): void {
    this.#isClosed = true;
    void this.#client?.end();
  }

  async #runWithRetries<T>(work: (client: pg.Client) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const deadline = setTimeout(() => this.#drop(), deadlineMilliseconds);
      try {
        return await work(this.#client ?? (await this.#connect()));
      } catch (error) {
        const failure = postgresFailure(error, this.#client?.port);
        if (!(failure instanceof TransientError)) throw failure;
        this.#drop();
        const allowedAttempts = this.#hasConnected ? maxAttempts : maxAttemptsAtFirstContact;
        if (this.#isClosed || attempt >= allowedAttempts) throw failure;
      } finally {
        clearTimeout(deadline);
      }
      await sleep(backoff(attempt));
    }
  }

  /**
   * Among several hosts a standby is passed over, whatever target_session_attrs says, since it cannot lock or write.
   */
  async #connect(): Promise<pg.Client> {
    const hasChoice = new Set(this.#attempts.map(({ host, port }) => `${host}:${port}`)).size > 1;
    const failures: EncryptionError[] = [];
    for (const settings of this.#attempts) {
      try {
        const client = await this.#connectWith(settings);
        if (!hasChoice || !(await isStandby(client))) return client;
        throw new TransientError("No PostgreSQL host that answers is the primary. Check the list of hosts.");
      } catch (error) {
        this.#drop();
        failures.push(postgresFailure(error, settings.port));
      }
    }
    throw failures.find((failure) => failure instanceof TransientError) ?? failures.at(-1);
  }

  async #connectWith(settings: pg.ClientConfig): Promise<pg.Client> {
    if (this.#isClosed)
      throw new TransientError("The connection to PostgreSQL was closed, because the command has ended.");
    // The library warns programmers whenever it reads ~/.pgpass, which is of no use to the user of a bundled copy.
    // Under --no-deprecation the property is true already, and read-only.
    process.noDeprecation ||= true;
    const client = new pg.Client({ ...settings, application_name: this.#name });
    this.#client = client;
    client.on("error", () => {
      if (this.#client !== client || this.#isClosed) return;
      this.#drop();
      this.onBreak();
    });
    await client.connect();
    // The server may not have noticed that our earlier connection broke. That one would keep the lock, and could
    // still finish a write.
    if (this.#hasConnected) {
      await client.query(
        `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE application_name = $1 AND pid <> pg_backend_pid()`,
        [this.#name],
      );
    }
    this.#hasConnected = true;
    return client;
  }

  #drop(): void {
    const client = this.#client;
    this.#client = undefined;
    client?.connection.stream.destroy();
  }
}
