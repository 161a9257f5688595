import type { Socket } from "node:net";
import { maxStateBytes, tooLarge } from "../../state-file.js";
import type { Row, Statement } from "./statements.js";

export interface Service {
  accepts(password: string): boolean;
  prepare(sql: string): Statement;
  /** The host prints the explanation, so it must be safe to show. */
  explain(error: unknown): string;
}

const protocolVersion = 3 << 16;
const maxLoginBytes = 10_000;
const textTypeId = 25;
const [loginSucceeded, askForPassword] = [0, 3];

// These are the pieces of PostgreSQL's wire protocol, version 3. A message is a letter, a length and a body.

function int16(value: number): Buffer {
  const bytes = Buffer.alloc(2);
  bytes.writeInt16BE(value);
  return bytes;
}

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

const zeroTerminated = (value: string) => Buffer.from(`${value}\0`);

/** The length in a header counts its own four bytes and the body. */
const messageHeader = (type: string, body: Buffer[]) =>
  Buffer.concat([Buffer.from(type), int32(body.reduce((length, part) => length + part.length, 4))]);

/** A text ends at a zero byte. The position in the result is that of the byte after the zero. */
function textAt(body: Buffer, start = 0): [string, number] {
  const end = body.indexOf(0, start);
  return [body.toString("utf8", start, end), end + 1];
}

/** A Bind message holds two names, a list of format codes, and then each parameter after its length. */
function parametersOf(bind: Buffer): Buffer[] {
  const [, afterNames] = textAt(bind, textAt(bind)[1]);
  const countAt = afterNames + 2 + 2 * bind.readUInt16BE(afterNames);
  let at = countAt + 2;
  return Array.from({ length: bind.readUInt16BE(countAt) }, () => {
    const start = at + 4;
    at = start + Math.max(bind.readInt32BE(at), 0);
    return bind.subarray(start, at);
  });
}

/** A connection speaks only as much of PostgreSQL's protocol as the hosts' driver uses. */
export class Connection {
  readonly #chunks: AsyncIterator<Buffer>;
  #unread: Buffer = Buffer.alloc(0);
  #prepared: { statement: Statement; parameterCount: number } | undefined;
  #parameters: Buffer[] = [];

  constructor(
    private readonly socket: Socket,
    private readonly service: Service,
  ) {
    this.#chunks = socket[Symbol.asyncIterator]();
  }

  /** Serving ends when the client says goodbye or is turned away. A broken connection rejects the promise. */
  async serve(): Promise<void> {
    if (!(await this.#logIn())) return;
    // After an error, the protocol has the server skip every message up to the next Sync.
    let hasFailed = false;
    for (let isReady = true; ; ) {
      if (isReady) this.#send("Z", Buffer.from("I"));
      const type = (await this.#read(1)).toString();
      const body = await this.#readBody(maxStateBytes);
      if (type === "X") return;
      try {
        if (!hasFailed) await this.#handle(type, body);
      } catch (error) {
        this.#sendError(this.service.explain(error));
        hasFailed = true;
      }
      isReady = type === "S" || type === "Q";
      if (isReady) hasFailed = false;
    }
  }

  async #logIn(): Promise<boolean> {
    if ((await this.#readBody(maxLoginBytes)).readInt32BE() !== protocolVersion) return false;
    this.#send("R", int32(askForPassword));
    await this.#read(1);
    const isAccepted = this.service.accepts(textAt(await this.#readBody(maxLoginBytes))[0]);
    if (isAccepted) this.#send("R", int32(loginSucceeded));
    else this.#sendError("credhub-tf refused the password. Leave PG_CONN_STR as credhub-tf exec sets it.");
    return isAccepted;
  }

  /** The letters stand for the messages Query, Parse, Describe, Bind, Execute and Close. */
  async #handle(type: string, body: Buffer): Promise<void> {
    switch (type) {
      case "Q": {
        const statement = this.service.prepare(textAt(body)[0]);
        const rows = await statement.run([]);
        if (statement.columns > 0) this.#describeRows(statement);
        return this.#sendRows(rows);
      }
      case "P": {
        const [sql] = textAt(body, textAt(body)[1]);
        this.#prepared = { statement: this.service.prepare(sql), parameterCount: new Set(sql.match(/\$\d/g)).size };
        return this.#send("1");
      }
      case "D": {
        const { statement, parameterCount } = this.#requirePrepared();
        this.#send("t", int16(parameterCount), ...Array.from({ length: parameterCount }, () => int32(textTypeId)));
        return statement.columns > 0 ? this.#describeRows(statement) : this.#send("n");
      }
      case "B":
        this.#parameters = parametersOf(body);
        return this.#send("2");
      case "E":
        // The parameters are taken out, so that a large state is not kept after its write.
        return this.#sendRows(await this.#requirePrepared().statement.run(this.#parameters.splice(0)));
      case "C":
        return this.#send("3");
    }
  }

  #requirePrepared() {
    if (this.#prepared) return this.#prepared;
    throw new Error("No statement was prepared.");
  }

  #describeRows({ columns }: Statement): void {
    // A column is its name, table, position, type, size, modifier and format.
    const column = [zeroTerminated("column"), int32(0), int16(0), int32(textTypeId), int16(-1), int32(-1), int16(0)];
    this.#send("T", int16(columns), ...Array.from({ length: columns }, () => column).flat());
  }

  #sendRows(rows: Row[]): void {
    for (const row of rows) {
      const values = row.map((value) => (typeof value === "string" ? Buffer.from(value) : value));
      this.#send("D", int16(values.length), ...values.flatMap((value) => [int32(value.length), value]));
    }
    this.#send("C", zeroTerminated(`SELECT ${rows.length}`));
  }

  #sendError(message: string): void {
    this.#send(
      "E",
      zeroTerminated("SERROR"),
      zeroTerminated("CXX000"),
      zeroTerminated(`M${message}`),
      zeroTerminated(""),
    );
  }

  #send(type: string, ...body: Buffer[]): void {
    for (const part of [messageHeader(type, body), ...body]) this.socket.write(part);
  }

  async #readBody(limit: number): Promise<Buffer> {
    const length = (await this.#read(4)).readUInt32BE() - 4;
    if (length > limit) throw tooLarge();
    return this.#read(length);
  }

  async #read(length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(length);
    for (let filled = 0; filled < length; ) {
      if (this.#unread.length === 0) {
        const chunk = await this.#chunks.next();
        if (chunk.done) throw new Error("The host closed the connection.");
        this.#unread = chunk.value;
      }
      const copied = this.#unread.copy(bytes, filled);
      this.#unread = this.#unread.subarray(copied);
      filled += copied;
    }
    return bytes;
  }
}
