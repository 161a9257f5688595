import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/**
 * The command runs in the foreground, and the result is its exit status. It gets each signal exactly once, because a
 * second interrupt makes Terraform quit without saving its state. With `savesOnHangUp`, a hang-up counts as the first
 * interrupt.
 */
export async function runChild(
  [command = "", ...args]: string[],
  env: NodeJS.ProcessEnv,
  { savesOnHangUp = false } = {},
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
  let isStopping = false;
  const forward = (signal: NodeJS.Signals) => {
    const isHangUp = signal === "SIGHUP" && savesOnHangUp;
    if (!child.pid || child.exitCode !== null) return;
    // A hang-up becomes an interrupt, which must not be the second one.
    if (isHangUp && isStopping) return;
    isStopping = true;
    // SIGTERM goes to the command alone, because it would kill the providers that Terraform needs in order to finish.
    if (signal === "SIGTERM") child.kill(signal);
    else if (!sharesTerminal) process.kill(-child.pid, isHangUp ? "SIGINT" : signal);
    else if (isHangUp) child.kill("SIGINT");
  };
  for (const signal of signals) process.on(signal, forward);
  try {
    await once(child, "exit");
    return child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
  } catch (error) {
    throw new UserError(`Cannot run ${quoted(command)} (${errorCode(error)}). Check that it is installed and on PATH.`);
  } finally {
    for (const signal of signals) process.off(signal, forward);
  }
}
