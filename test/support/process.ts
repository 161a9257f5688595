import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { cliPath, toolsBin } from "../../scripts/paths.js";

export const takesShortcuts = !process.env.NO_SHORTCUTS;

const scratch = mkdtempSync(join(tmpdir(), "credhub-tf-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const temporaryFolder = () => mkdtempSync(join(scratch, "t-"));

/** With this text in `NODE_OPTIONS`, Node first runs the named script from test/support. */
export const preloading = (name) => `--require ${JSON.stringify(join(import.meta.dirname, name))}`;

// The shortcuts are variables, so that they also reach the plugin and the key provider that a host starts.
const shortcuts = {
  NODE_OPTIONS: `--use-openssl-ca ${preloading("no-public-roots.cjs")}`,
  // A short-lived Go program spends a third of its time on collecting garbage and on threads that look for work.
  GOGC: "400",
  GOMAXPROCS: "1",
};

/** These entries unset the shortcuts, so that a program runs as it does for a user. */
export const withoutShortcuts = Object.fromEntries(Object.keys(shortcuts).map((name) => [name, undefined]));

/** Nothing of the developer's own reaches a test: no store, proxy, cloud account or registry. */
export const cleanEnvironment = {
  PATH: [toolsBin, dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter),
  HOME: temporaryFolder(),
  TMPDIR: scratch,
  CHECKPOINT_DISABLE: "1",
  AWS_EC2_METADATA_DISABLED: "true",
  NO_COLOR: "1",
  ...(takesShortcuts ? shortcuts : {}),
};

export function start(command, args, { env = {}, input = "", ...options } = {}) {
  const child = spawn(command, args, { ...options, env: { ...cleanEnvironment, ...env } });
  const result = { status: null, stdout: "", stderr: "", output: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      result[stream] += text;
      result.output += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const finished = once(child, "close").then(([status]) => ({
    ...result,
    status,
    // Hosts wrap their messages at any word.
    text: result.output.replace(/\s+/g, " "),
  }));
  /** The wait fails with the program's output if the program ends first, because it would otherwise never end. */
  async function reached(condition, description = condition) {
    let isMet = false;
    await until(async () => {
      const hasEnded = child.exitCode !== null || child.signalCode !== null;
      isMet = await condition();
      return isMet || hasEnded;
    });
    if (!isMet) throw new Error(`Ended without ${description}:\n${result.output}`);
  }
  const printed = async (pattern) => {
    await reached(() => pattern.test(result.output), pattern);
    return pattern.exec(result.output);
  };
  return { child, finished, printed, reached };
}

// ava starts all of a file's tests at once, so their programs take turns and only two run at a time.
let freeSlots = 2;
const waiting = [];

export async function inTurn(work) {
  if (freeSlots-- <= 0) await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    freeSlots++;
    waiting.shift()?.();
  }
}

export const run = (command, args, options = {}) => inTurn(() => start(command, args, options).finished);

export async function succeeded(running) {
  const result = await running;
  if (result.status !== 0) throw new Error(`Exit status ${result.status}:\n${result.output.slice(-6000)}`);
  return result;
}

export const cli = (args, options = {}) => run(process.execPath, [cliPath, ...args], options);

/**
 * Some servers cannot choose their own port, so one is reserved for them. The end of a connection that closes first
 * lingers for a minute. In that time the system gives its port to no server that asks for any free port, but still lets
 * a server that names the port listen there.
 */
export async function freePort() {
  const server = createServer((socket) => socket.end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(connect(port, "127.0.0.1").resume(), "close");
  await once(server.close(), "close");
  return String(port);
}

export async function until(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 25));
}
