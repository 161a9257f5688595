import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { errorCode } from "../../http/errors.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import { readSettingFile } from "../setting-sources.js";
import type { VaultSettings } from "./settings.js";

interface TokenSource {
  /** Messages use this text to say where the token comes from. */
  source: string;
  read(): string | undefined | Promise<string>;
}

const comments = /("(?:[^"\\\n]|\\.)*")|\/\*[\s\S]*?\*\/|(?:#|\/\/).*/g;
const helperSetting = /\btoken_helper"?\s*[=:]\s*"((?:[^"\\\n]|\\.)*)"/;

/** The CLI's configuration is HCL or JSON, and has this one setting. */
function helperIn(path: string): string | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    // Other tools keep a folder under this name.
    if (["ENOENT", "ENOTDIR", "EISDIR"].includes(errorCode(error))) return undefined;
    throw new StoreError("settings", `Cannot read ${quoted(path)} (${errorCode(error)}). Check its permissions.`);
  }
  return helperSetting.exec(text.replace(comments, "$1"))?.[1]?.replace(/\\(["\\/])/g, "$1");
}

/** The helper runs without a shell. Nothing that it prints is shown, because any of it may be the token. */
async function runHelper(program: string, source: string, settings: VaultSettings): Promise<string> {
  const { execFile } = await import("node:child_process");
  const { address, sources, timeoutMilliseconds } = settings;
  // A helper looks the token up by this address, which may have come from the provider block.
  const addressName = sources.variableName("ADDR");
  const { variables } = sources.environment;
  const env = { ...variables, [addressName]: variables[addressName] || address };
  return new Promise((succeed, fail) => {
    const options = { env, timeout: timeoutMilliseconds, killSignal: "SIGKILL" as const };
    execFile(resolve(program), ["get"], options, (error, stdout) => {
      if (!error && stdout.trim()) return succeed(stdout);
      const ending = error?.killed ? "did not finish in time" : `failed (${error?.code ?? error?.signal})`;
      const fault = error ? `${ending}. Run it with the argument "get" to see why` : 'has no token. Run "vault login"';
      fail(new StoreError("login", `There is no token for Vault at ${address}: ${source} ${fault}.`));
    }).stdin?.end();
  });
}

/** `vault login` and `bao login` save their token with the helper that their configuration names, or else in a file. */
export function savedToken(settings: VaultSettings): TokenSource | undefined {
  const { environment, otherServer, cliVariable, variableName } = settings.sources;
  if (otherServer || environment.prefix) return undefined;
  const isOpenBao = variableName("").startsWith("BAO_");
  const configuration = cliVariable("CONFIG_PATH")?.text.trim() ?? environment.inHome(isOpenBao ? ".bao" : ".vault");
  const program = helperIn(configuration);
  if (program) {
    const source = `the token helper ${quoted(program)}, which ${quoted(configuration)} names,`;
    return { source, read: () => runHelper(program, source, settings) };
  }
  // Only the bao CLI has this variable.
  const path = isOpenBao && cliVariable("TOKEN_PATH");
  if (path) return { source: path.source, read: () => readSettingFile(path) };
  const file = environment.savedFile(".vault-token");
  return file && { source: file.source, read: () => environment.savedFile(".vault-token")?.text };
}
