import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { CommandError } from "./errors.js";

const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/**
 * Runs a command in the foreground and returns its exit status. The command gets each signal exactly once:
 * a second interrupt makes Terraform quit without saving its state.
 */
export async function runChild([command = "", ...args]: string[], env: NodeJS.ProcessEnv): Promise<number> {
  // A terminal signals its whole foreground group itself. Elsewhere the command gets its own group, which only we signal.
  const sharesTerminal = process.stdin.isTTY || process.platform === "win32";
  const child = spawn(command, args, { env, stdio: "inherit", detached: !sharesTerminal });
  const forward = (signal: NodeJS.Signals) => {
    if (!child.pid || child.exitCode !== null) return;
    // Providers die of SIGTERM, and Terraform needs them to finish, so that one goes to the command alone.
    if (signal === "SIGTERM") child.kill(signal);
    else if (!sharesTerminal) process.kill(-child.pid, signal);
  };
  for (const signal of signals) process.on(signal, forward);
  try {
    await once(child, "exit");
    return child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
  } catch (error) {
    throw new CommandError(
      `Cannot run ${quoted(command)} (${errorCode(error)}). Check that it is installed and on PATH.`,
    );
  } finally {
    for (const signal of signals) process.off(signal, forward);
  }
}
