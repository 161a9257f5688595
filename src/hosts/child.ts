import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const pollMilliseconds = 50;

/** The result is false if the group has no process left. Signal 0 is never delivered, and only asks that question. */
function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-leader, signal);
  } catch {
    return false;
  }
}

/**
 * The command runs in the foreground, and the result is its exit status. It gets each signal exactly once, because a
 * second interrupt makes Terraform quit without saving its state. With `savesOnHangUp`, a hang-up counts as the first
 * interrupt. A signal can end a script before the host that it started, so `isHostAtWork` says whether to wait on.
 */
export async function runChild(
  [command = "", ...args]: string[],
  env: NodeJS.ProcessEnv,
  { savesOnHangUp = false, isHostAtWork = (): boolean => false } = {},
): Promise<number> {
  // A terminal signals its whole foreground group itself. Elsewhere the command gets its own group, which only we
  // signal.
  const sharesTerminal = process.stdin.isTTY || process.platform === "win32";
  const options = { env, stdio: "inherit", detached: !sharesTerminal } as const;
  // A closing terminal would kill Terraform before we could ask it to stop. Only a shell can start it with that signal
  // ignored.
  const child =
    savesOnHangUp && sharesTerminal && process.platform !== "win32"
      ? spawn("/bin/sh", ["-c", 'trap "" HUP; exec "$@"', "credhub-tf", command, ...args], options)
      : spawn(command, args, options);
  let stopRequests = 0;
  const forward = (signal: NodeJS.Signals) => {
    const isHangUp = signal === "SIGHUP" && savesOnHangUp;
    // A hang-up becomes an interrupt, which must not be the second one.
    if (isHangUp && stopRequests > 0) return;
    stopRequests++;
    if (!child.pid || child.exitCode !== null || child.signalCode !== null) return;
    // SIGTERM goes to the command alone, because it would kill the providers that Terraform needs in order to finish.
    if (signal === "SIGTERM") child.kill(signal);
    else if (!sharesTerminal) signalGroup(child.pid, isHangUp ? "SIGINT" : signal);
    else if (isHangUp) child.kill("SIGINT");
  };

  /** A second signal ends the wait, because a host that got two has quit without releasing its lock. */
  async function waitForOrphanedHost(group: number): Promise<void> {
    const mustWait = () => stopRequests === 1 && isHostAtWork() && signalGroup(group, 0);
    // A script that SIGTERM killed has passed nothing on, so this is the host's first interrupt.
    if (mustWait() && child.signalCode === "SIGTERM") signalGroup(group, "SIGINT");
    while (mustWait()) await sleep(pollMilliseconds);
  }

  for (const signal of signals) process.on(signal, forward);
  try {
    await once(child, "exit");
    if (child.pid && !sharesTerminal) await waitForOrphanedHost(child.pid);
    return child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
  } catch (error) {
    throw new UserError(`Cannot run ${quoted(command)} (${errorCode(error)}). Check that it is installed and on PATH.`);
  } finally {
    for (const signal of signals) process.off(signal, forward);
  }
}
