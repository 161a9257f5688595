import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** This variable names the socket on which `exec` answers for the key provider. */
export const socketVariable = "CREDHUB_TF_KEY_SOCKET";

const storeVariable = /^(STATE|CREDHUB|VAULT|BAO|AWS|SSH|SSL|NODE)_|^HOME$|_PROXY$/i;

/**
 * A situation is everything that decides which key a key provider gets, and as whom. A script or Terragrunt may change
 * any of it between `exec` and the key provider, and `exec` must then not answer in that key provider's place.
 */
export function situationOf(args: string[]): string {
  const variables = Object.entries(process.env)
    .filter(([name]) => storeVariable.test(name) && name !== socketVariable)
    // A relative path means another file in another folder.
    .map(([name, value = ""]) => `${name}=${existsSync(value) ? resolve(value) : value}`);
  return JSON.stringify([args, variables.sort()]);
}
