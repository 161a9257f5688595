// This file runs each time that OpenTofu starts the key provider, so it loads as little as it can.
import { existsSync, fstatSync, readFileSync, statSync, writeSync } from "node:fs";
import { connect } from "node:net";
import { dirname, resolve } from "node:path";

/** This variable names the socket on which `exec` answers for the key provider. */
export const socketVariable = "CREDHUB_TF_KEY_SOCKET";

const storeVariable = /^(STATE|CREDHUB|VAULT|BAO|AWS|SSH|SSL|NODE)_|^HOME$|_PROXY$/i;

/**
 * Lists everything that decides which key a key provider gets, and as whom. A script or Terragrunt may change
 * any of it between `exec` and the key provider, and `exec` must then not answer in that key provider's place.
 */
export function keySettingsOf(args: string[]): string {
  const variables = Object.entries(process.env)
    .filter(([name]) => storeVariable.test(name) && name !== socketVariable)
    // A relative path means another file in another folder.
    .map(([name, value = ""]) => `${name}=${existsSync(value) ? resolve(value) : value}`);
  return JSON.stringify([args, variables.sort()]);
}

/** Once `exec` has ended and removed its folder, another user could make one of the same name. */
function isPrivate(folder: string): boolean {
  try {
    const { uid, mode } = statSync(folder);
    return uid === process.getuid?.() && (mode & 0o077) === 0;
  } catch {
    return false;
  }
}

/**
 * The key provider passes OpenTofu's request to the `exec` that it runs under, and prints the answer. If no `exec` will
 * answer, the result is false and standard input is left unread.
 */
export function relayKeyRequest(args: string[]): Promise<boolean> {
  const path = process.env[socketVariable];
  if (!path || !isPrivate(dirname(path)) || fstatSync(0).isCharacterDevice()) return Promise.resolve(false);
  return new Promise((resolve) => {
    const socket = connect(path).setEncoding("utf8");
    let received = "";
    socket.write(`${process.ppid} ${keySettingsOf(args)}\n`);
    socket
      .once("data", () => socket.write(`${JSON.stringify(readFileSync(0, "utf8"))}\n`))
      .on("data", (text) => {
        received += text;
      })
      // A socket that fails also closes, and what has been received by then decides the outcome.
      .on("error", () => {})
      .on("close", () => {
        if (received) print(received);
        resolve(received !== "");
      });
  });
}

const cutShort = "credhub-tf: exec ended before it gave the state key. Run the command again.\n";

/** After its line of acceptance, the server sends an exit status and the text to print. */
function print(received: string): void {
  const [, status = "1", text = cutShort] = /^accepted\n(\d) (.*\n)$/s.exec(received) ?? [];
  writeSync(status === "0" ? 1 : 2, text);
  process.exitCode = Number(status);
}
