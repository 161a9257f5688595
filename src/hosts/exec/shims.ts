// Every run of a host goes through `exec`, which checks it and prepares its files. A script's runs get there through
// shims: small programs at the front of PATH that have the hosts' names, and ask `exec` over a private socket.
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { maxSocketPathBytes } from "../../encryption/key-service/server.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { uninterrupted } from "../../state/uninterrupted.js";
import { processIdentity, runChild, waitWhile } from "../child.js";
import { ownProgram } from "../encryption-config.js";
import { type HostCommand, isHostProgram, readHostCommand } from "../host-command.js";

export interface Reporter {
  warn(text: string): void;
  /** The explanation of a failure is printed, so it must be safe to show. */
  explain(error: unknown): string;
}

/** A host is started with these arguments and variables, in place of those that it was given. */
export interface HostRun {
  args: string[];
  env: NodeJS.ProcessEnv;
  onStart(pid: number): void;
  /** Is called once the host has ended. The status is undefined if it never started, or nobody saw its end. */
  finish(status: number | undefined): Promise<void>;
}

interface Supervisor extends Pick<Reporter, "explain"> {
  /** Throws to refuse the run. */
  prepare(host: HostCommand): Promise<HostRun>;
  /** A script gets these variables as well. Unlike a host that is run directly, it cannot be seen into. */
  scriptVariables: NodeJS.ProcessEnv;
  /** Programs with these names get a shim, beside the hosts. */
  alsoShims?(name: string): boolean;
}

/** A shim sets this variable, so that `exec` runs as the shim's other end. */
export const shimVariable = "CREDHUB_TF_SHIM_SOCKET";

const folderPrefix = "credhub-tf-shims-";
const foldersIn = (path = "") => path.split(delimiter).filter((folder) => !folder.includes(folderPrefix));

/** A host's own children, such as provisioners, and a second `exec` are none of the first one's business. */
export function withoutShims(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return env.PATH?.includes(folderPrefix) ? { ...env, PATH: foldersIn(env.PATH).join(delimiter) } : env;
}

async function runHost(program: string, run: HostRun): Promise<number> {
  let status: number | undefined;
  try {
    status = await runChild([program, ...run.args], run.env, { savesOnHangUp: true, onStart: run.onStart });
    return status;
  } finally {
    await uninterrupted(() => run.finish(status));
  }
}

/** Runs a host, or a script with every host that it starts, and returns the exit status. */
export async function supervise(command: string[], env: NodeJS.ProcessEnv, supervisor: Supervisor): Promise<number> {
  const [program = ""] = command;
  if (isHostProgram(program))
    return runHost(program, await supervisor.prepare(readHostCommand(command, process.cwd(), withoutShims(env))));
  const variables = { ...env, ...supervisor.scriptVariables };
  if (process.platform === "win32") return runChild(command, variables);

  const isShort = Buffer.byteLength(join(tmpdir(), `${folderPrefix}XXXXXX`, ".socket")) <= maxSocketPathBytes;
  const folder = await mkdtemp(join(isShort ? resolve(tmpdir()) : "/tmp", folderPrefix));
  const shims = new Map<Socket, number>();
  const server = createServer((socket) => {
    const onRequest = (pid: number) => shims.set(socket, pid);
    void answerShim(socket, supervisor, onRequest).finally(() => shims.delete(socket));
  });
  try {
    await once(server.listen(join(folder, ".socket")), "listening");
    await writeShims(folder, env, supervisor);
    const PATH = [folder, ...foldersIn(env.PATH)].join(delimiter);
    return await runChild(command, { ...variables, PATH }, { savesOnHangUp: true, shims: () => [...shims.values()] });
  } finally {
    server.close();
    await rm(folder, { recursive: true, force: true });
  }
}

const shellQuoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Only a program that is on PATH gets a shim, because scripts choose their host by what they find there. */
async function writeShims(folder: string, env: NodeJS.ProcessEnv, { alsoShims }: Supervisor): Promise<void> {
  const listings = await Promise.all(foldersIn(env.PATH).map((path) => readdir(path).catch((): string[] => [])));
  // Other tools are called tf too. If it is a wrapper, the host that it calls has a shim.
  const names = listings.flat().filter((name) => (isHostProgram(name) && name !== "tf") || alsoShims?.(name));
  for (const name of new Set(names)) {
    const command = [...ownProgram(), "exec", "--", name].map(shellQuoted).join(" ");
    const script = `#!/bin/sh\nexport ${shimVariable}=${shellQuoted(join(folder, ".socket"))}\nexec ${command} "$@"\n`;
    await writeFile(join(folder, name), script, { mode: 0o700 });
  }
}

interface Message {
  request?: { command: string[]; cwd: string; env: NodeJS.ProcessEnv; pid: number };
  run?: Pick<HostRun, "args" | "env">;
  hostPid?: number;
  status?: number | undefined;
  failure?: string;
}

/** Each message is a line of JSON. Once the other end is gone, `receive` gives undefined. */
function messagesOn(socket: Socket) {
  const lines = createInterface({ input: socket.on("error", () => {}) })[Symbol.asyncIterator]();
  return {
    send: (message: Message) => socket.write(`${JSON.stringify(message)}\n`),
    receive: (): Promise<Message | undefined> =>
      lines
        .next()
        .then(({ value }) => JSON.parse(value))
        .catch(() => undefined),
  };
}

async function answerShim(socket: Socket, { prepare, explain }: Supervisor, onRequest: (pid: number) => void) {
  const { send, receive } = messagesOn(socket);
  try {
    const { request } = (await receive()) ?? {};
    if (!request) return;
    onRequest(request.pid);
    const run = await prepare(readHostCommand(request.command, request.cwd, request.env));
    send({ run: { args: run.args, env: run.env } });
    let message = await receive();
    const { hostPid } = message ?? {};
    if (hostPid) {
      run.onStart(hostPid);
      message = await receive();
      // A shim that was killed has left its host running, which still has state to save.
      if (!message) await waitWhile(() => processIdentity(hostPid));
    }
    await run.finish(message?.status);
    send({});
  } catch (error) {
    send({ failure: explain(error) });
  } finally {
    socket.end();
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Runs the real program of a shim's name, as the `exec` behind the socket prepares it, and returns its exit status. */
export async function runAsShim([name = "", ...args]: string[], socketPath: string): Promise<number> {
  const { [shimVariable]: _socket, ...env } = withoutShims(process.env);
  const program = foldersIn(env.PATH)
    .map((folder) => resolve(folder, name))
    .find(isProgram);
  if (!program) throw new UserError(`${quoted(name)} is not on PATH. Check what the script does to that variable.`);
  const socket = connect(socketPath);
  const { send, receive } = messagesOn(socket);
  async function ask(message: Message): Promise<Message> {
    send(message);
    const reply = await receive();
    if (!reply) throw new UserError("The exec that started this script has ended. Run it again to see what is left.");
    if (reply.failure) throw new UserError(reply.failure);
    return reply;
  }
  try {
    const { run } = await ask({ request: { command: [program, ...args], cwd: process.cwd(), env, pid: process.pid } });
    if (!run) throw new Error("The reply to a shim holds no run.");
    const finish = async (status: number | undefined) => void (await ask({ status }));
    return await runHost(program, { ...run, onStart: (hostPid) => send({ hostPid }), finish });
  } finally {
    socket.destroy();
  }
}
