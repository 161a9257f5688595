import { Duplex } from "node:stream";

/**
 * A TunnelSocket stands in for a tunnel that may not be open yet. An agent pools it like any socket, so whatever
 * destroys a request or the pool also ends a handshake with the proxy that is still under way.
 */
export class TunnelSocket extends Duplex {
  readonly #ended = new AbortController();
  readonly #opened: Promise<void>;
  #stream: Duplex | undefined;

  constructor(open: (signal: AbortSignal) => Promise<Duplex>) {
    super({ allowHalfOpen: false });
    this.#opened = open(this.#ended.signal).then(
      (stream) => this.#attach(stream),
      (error: Error) => void this.destroy(error),
    );
  }

  #attach(stream: Duplex): void {
    if (this.destroyed) return;
    this.#stream = stream;
    const end = () => {
      this.push(null);
      // Nothing reads an idle socket, and the pool only drops one that has seen its end.
      this.read(0);
    };
    stream
      .on("data", (chunk: Buffer) => {
        if (!this.destroyed && !this.push(chunk)) stream.pause();
      })
      .on("end", end)
      .on("close", end)
      .on("error", (error) => this.destroy(error))
      .resume();
  }

  override _read(): void {
    this.#stream?.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error | null) => void): void {
    if (this.#stream) this.#stream.write(chunk, done);
    else void this.#opened.then(() => this.#stream?.write(chunk, done));
  }

  override _final(done: () => void): void {
    this.#stream?.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#ended.abort();
    done(error);
  }

  // An agent calls these on a socket that it pools. The connection to the proxy has its own settings.
  setKeepAlive = () => this;
  setTimeout = () => this;
  ref = () => this;
  unref = () => this;
}
