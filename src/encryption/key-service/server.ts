import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { errorCode } from "../../http/errors.js";
import { type KeyOptions, LazyKeyring } from "../key-options.js";
import { answerRequest, parseRequest, protocolHeader, withinDeadline } from "../key-provider.js";
import { keySettingsOf, socketVariable } from "./client.js";

function isRunning(pid: number): boolean {
  try {
    // Signal 0 is never delivered. It only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== "ESRCH";
  }
}

/**
 * Each OpenTofu process gets one login and one data key. Neither is shared with the next process, because a script may
 * log in elsewhere or rotate the key between two commands.
 */
class HostKeys {
  readonly #logins = new Map<number, LazyKeyring>();

  constructor(private readonly options: KeyOptions) {}

  async answer(host: number, request: string): Promise<string> {
    const stored = parseRequest(request);
    for (const pid of this.#logins.keys()) if (pid !== host && !isRunning(pid)) this.#forget(pid);
    const keys = this.#logins.get(host) ?? new LazyKeyring(this.options);
    this.#logins.set(host, keys);
    return withinDeadline(keys.keyring().then((keyring) => answerRequest(keyring, stored, { fresh: keys.dataKey() })));
  }

  close(): void {
    for (const pid of this.#logins.keys()) this.#forget(pid);
  }

  #forget(host: number): void {
    this.#logins.get(host)?.close();
    this.#logins.delete(host);
  }
}

// The system cuts a longer path short, which could put the socket outside its private folder.
export const maxSocketPathBytes = 100;

interface KeyServiceOptions {
  keys: KeyOptions;
  /** These are the key provider's arguments, from "key-provider" on. */
  args: string[];
  /** The key provider prints the explanation, so it must be safe to show. */
  explain(error: unknown): string;
}

/**
 * The service answers for the key provider while `work` runs, so that an OpenTofu command logs in only once. `work`
 * gets the variable that leads to the service's private socket. Where no such socket can be opened, the variable is
 * unset, and each key provider logs in itself.
 */
export async function withKeyService<T>(
  { keys, args, explain }: KeyServiceOptions,
  work: (variables: NodeJS.ProcessEnv) => Promise<T>,
): Promise<T> {
  const ownSettings = keySettingsOf(args);
  const hostKeys = new HostKeys(keys);
  const sockets = new Set<Socket>();

  /** The client sends its host's process id and its key settings. If that is accepted, it sends OpenTofu's request. */
  async function answerClient(socket: Socket): Promise<void> {
    const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
    const [, host, settings] = /^(\d+) (.*)$/s.exec((await lines.next()).value) ?? [];
    if (settings !== ownSettings) return;
    socket.write("accepted\n");
    const answer = await hostKeys.answer(Number(host), JSON.parse((await lines.next()).value)).then(
      (reply) => `0 ${protocolHeader}\n${reply}\n`,
      (error: unknown) => `1 credhub-tf: ${explain(error)}\n`,
    );
    socket.write(answer);
  }

  const server = createServer((socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    // A client that breaks off has nobody left to tell.
    void Promise.allSettled([answerClient(socket)]).then(() => socket.end());
  });
  const folder = await mkdtemp(join(tmpdir(), "credhub-tf-"));
  try {
    const path = join(folder, "keys");
    const canListen = process.platform !== "win32" && Buffer.byteLength(path) <= maxSocketPathBytes;
    const isListening = canListen && (await once(server.listen(path), "listening").then(Boolean, () => false));
    return await work({ [socketVariable]: isListening ? path : undefined });
  } finally {
    server.close();
    for (const socket of sockets) socket.destroy();
    hostKeys.close();
    await rm(folder, { recursive: true, force: true });
  }
}
