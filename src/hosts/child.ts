import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"] as const;
const pollMilliseconds = 50;

/** A negative id names a process group. The result is false if there is no such process. */
function signalProcess(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

/**
 * Returns a text that tells a running process from any other that gets its id later, or undefined if it has ended.
 * Only Linux gives the start time, and shows that a process which nobody has waited for is over.
 */
export function processIdentity(pid: number): string | undefined {
  try {
    const [state, ...fields] = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
    return state === "Z" ? undefined : `${pid} ${fields[18]}`;
  } catch {
    return signalProcess(pid, 0) ? String(pid) : undefined;
  }
}

export async function waitWhile(condition: () => unknown): Promise<void> {
  while (condition()) await sleep(pollMilliseconds);
}

interface ChildOptions {
  /** A hang-up then counts as the first interrupt, which makes a host save its state and stop. */
  savesOnHangUp?: boolean;
  onStart?(pid: number): void;
  /** Lists the shims that are still running a host. A signal can end a script before them, so they are waited for. */
  shims?(): number[];
}

/**
 * Runs the command in the foreground, and returns its exit status. It gets each signal exactly once, because a second
 * interrupt makes Terraform quit without saving its state.
 */
export async function runChild(
  [command = "", ...args]: string[],
  env: NodeJS.ProcessEnv,
  { savesOnHangUp = false, onStart, shims = () => [] }: ChildOptions = {},
): Promise<number> {
  const isWindows = process.platform === "win32";
  // A terminal signals its whole foreground group itself. Elsewhere the command gets its own group, which only we
  // signal.
  const sharesTerminal = process.stdin.isTTY || isWindows;
  const options = { env, stdio: "inherit", detached: !sharesTerminal } as const;
  let stopRequests = 0;
  const forward = (signal: NodeJS.Signals) => {
    const isHangUp = signal === "SIGHUP" && savesOnHangUp;
    // A hang-up becomes an interrupt, which must not be the second one.
    if (isHangUp && stopRequests > 0) return;
    stopRequests++;
    // On Windows the console has told the command already, and any signal from us would end it by force.
    if (isWindows || !child.pid || child.exitCode !== null || child.signalCode !== null) return;
    // SIGTERM goes to the command alone, because it would kill the providers that Terraform needs in order to finish.
    if (signal === "SIGTERM") child.kill(signal);
    else if (!sharesTerminal) signalProcess(-child.pid, isHangUp ? "SIGINT" : signal);
    else if (isHangUp) child.kill("SIGINT");
  };
  let passedOn = 0;
  function stopShims(): boolean {
    // A shim takes a hang-up for an interrupt, unless one has reached it already.
    if (passedOn < stopRequests) {
      const signal = passedOn++ === 0 ? "SIGHUP" : "SIGINT";
      for (const pid of shims()) signalProcess(pid, signal);
    }
    return shims().length > 0;
  }

  // A closing terminal would kill Terraform before we could ask it to stop. Only a shell can start it with that signal
  // ignored.
  const child =
    savesOnHangUp && sharesTerminal && !isWindows
      ? spawn("/bin/sh", ["-c", 'trap "" HUP; exec "$@"', "credhub-tf", command, ...args], options)
      : spawn(command, args, options);
  for (const signal of signals) process.on(signal, forward);
  try {
    if (child.pid) onStart?.(child.pid);
    await once(child, "exit");
    await waitWhile(stopShims);
    return child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
  } catch (error) {
    throw new UserError(`Cannot run ${quoted(command)} (${errorCode(error)}). Check that it is installed and on PATH.`);
  } finally {
    for (const signal of signals) process.off(signal, forward);
  }
}
