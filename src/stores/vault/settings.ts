import { readdirSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../../http/errors.js";
import type { ProxyChoice } from "../../http/proxy/choice.js";
import type { TlsSettings } from "../../http/tls.js";
import type { StoreArguments, VaultArguments } from "../arguments.js";
import { StoreError } from "../errors.js";
import {
  type Environment,
  invalid,
  parseAddress,
  parseFlag,
  parseTimeout,
  readCertificates,
  readClientCertificate,
  readSettingFile,
  type Setting,
  setting,
} from "../setting-sources.js";
import type { RateLimit } from "./pacing.js";

export type TextArgument = Exclude<keyof VaultArguments, "skip_tls_verify">;

/** A server's settings come from the provider block, and from those variables that are meant for that server. */
export interface Sources {
  environment: Environment;
  argument(name: TextArgument): Setting | undefined;
  /** A variable is asked for by the part of its name after `VAULT_` or `BAO_`. */
  variable(...suffixes: string[]): Setting | undefined;
  /** A `VAULT_` variable can stand in for an unset `BAO_` one, as it does for the `bao` CLI. */
  inherited(...suffixes: string[]): Setting | undefined;
  /** A setting that the CLIs have too comes from the server's own variable, or else from an inherited one. */
  cliVariable(...suffixes: string[]): Setting | undefined;
  variableName(suffix: string): string;
  /** If an address variable names another server, that server's variables and the saved token are not used. */
  otherServer: Setting | undefined;
}

export interface VaultSettings {
  /** The address has no final slash. */
  address: string;
  namespace: string | undefined;
  /** Logins and renewals go to this namespace. It is undefined for the root. */
  authNamespace: string | undefined;
  tls: TlsSettings;
  proxy: ProxyChoice;
  timeoutMilliseconds: number;
  rateLimit: RateLimit | undefined;
  sources: Sources;
}

/** A path prefix is kept, for reverse proxies, but not the API's or the UI's own. */
function baseOf(address: Setting): string {
  const { origin, pathname } = parseAddress(address);
  return origin + pathname.replace(/\/(v1|ui)(\/.*)?$/, "").replace(/\/+$/, "");
}

export function resolveVaultSettings({ vault, timeout }: StoreArguments, environment: Environment): VaultSettings {
  const argument = (name: TextArgument) => setting(`vault.${name}`, vault?.[name]);
  const named = argument("address") ?? environment.get("VAULT_ADDR", "BAO_ADDR");
  if (!named)
    throw new StoreError("settings", "No address is set for Vault. Set address in the vault block, or VAULT_ADDR.");
  const address = baseOf(named);

  const families = ["VAULT_", "BAO_"].map((prefix) => ({ prefix, server: environment.get(`${prefix}ADDR`) }));
  const isInUse = (prefix: string) =>
    Object.entries(environment.variables).some(([name, text]) => text && name.startsWith(environment.prefix + prefix));
  const own = families.filter(({ server }) => server && baseOf(server) === address);
  // Variables that come with no address of their own can only be meant for the one in the block.
  const usable = own.length > 0 ? own : families.filter(({ prefix, server }) => !server && isInUse(prefix)).slice(0, 1);
  const variable = (...suffixes: string[]) =>
    environment.get(...usable.flatMap(({ prefix }) => suffixes.map((suffix) => prefix + suffix)));
  const inherits = own.length > 0 && !environment.get("VAULT_ADDR");
  // The bao CLI does not fall back from a variable that is set but empty.
  const isUnset = (suffix: string) => environment.variables[`${environment.prefix}BAO_${suffix}`] === undefined;
  const inherited = (...suffixes: string[]) =>
    inherits ? environment.get(...suffixes.filter(isUnset).map((suffix) => `VAULT_${suffix}`)) : undefined;
  const cliVariable = (...suffixes: string[]) => variable(...suffixes) ?? inherited(...suffixes);
  const sources: Sources = {
    environment,
    argument,
    variable,
    inherited,
    cliVariable,
    variableName: (suffix) => `${environment.prefix}${usable[0]?.prefix ?? "VAULT_"}${suffix}`,
    otherServer: families.find(({ server }) => server && baseOf(server) !== address)?.server,
  };

  const namespace = (argument("namespace") ?? cliVariable("NAMESPACE"))?.text.trim();
  const authNamespace = (argument("auth_namespace") ?? cliVariable("AUTH_NAMESPACE"))?.text.trim() ?? namespace;

  return {
    address,
    namespace,
    authNamespace: authNamespace === "/" ? undefined : authNamespace,
    tls: {
      authorities: authorities(sources),
      client: clientCertificate(sources),
      serverName: (argument("tls_server_name") ?? cliVariable("TLS_SERVER_NAME"))?.text.trim(),
      skipVerify: vault?.skip_tls_verify ?? parseFlag(cliVariable("SKIP_VERIFY")),
    },
    proxy: { named: cliVariable("PROXY_ADDR", "HTTP_PROXY"), variables: environment.variables },
    timeoutMilliseconds: parseTimeout(setting("timeout", timeout) ?? cliVariable("CLIENT_TIMEOUT")),
    rateLimit: parseRateLimit(cliVariable("RATE_LIMIT")),
    sources,
  };
}

function parseRateLimit(limit: Setting | undefined): RateLimit | undefined {
  if (!limit) return undefined;
  const [, rate, burst] = /^(\d+\.?\d*|\.\d+)(?::(\d+))?$/.exec(limit.text.trim()) ?? [];
  if (!rate)
    throw invalid(limit, 'must be the requests allowed each second, with an optional burst, as in "3" or "3:10".');
  const perSecond = Number(rate);
  return perSecond > 0 ? { perSecond, burst: Math.max(Math.floor(Number(burst ?? rate)), 1) } : undefined;
}

function authorities({ argument, variable, inherited, cliVariable }: Sources): string[] | undefined {
  const pem =
    argument("ca_cert") ??
    variable("CACERT", "CACERT_BYTES") ??
    (variable("CAPATH") ? undefined : inherited("CACERT", "CACERT_BYTES"));
  const folder = cliVariable("CAPATH");
  if (pem || !folder) return pem && readCertificates(pem);
  let files: string[];
  try {
    files = readdirSync(folder.text, { withFileTypes: true }).flatMap((entry) =>
      entry.isDirectory() || entry.name.startsWith(".") ? [] : [entry.name],
    );
  } catch (error) {
    throw invalid(folder, `names a folder that cannot be read (${errorCode(error)}). Check the path.`);
  }
  const text = files.map((name) => readSettingFile({ ...folder, text: join(folder.text, name) })).join("\n");
  if (!text.includes("-----BEGIN")) throw invalid(folder, "names a folder with no PEM certificate. Check the path.");
  return readCertificates({ ...folder, text });
}

function clientCertificate({ argument, cliVariable }: Sources): TlsSettings["client"] {
  const certificate = argument("client_cert") ?? cliVariable("CLIENT_CERT");
  const key = argument("client_key") ?? cliVariable("CLIENT_KEY");
  if (certificate && key) return readClientCertificate(certificate, key);
  const half = certificate ?? key;
  if (half) throw invalid(half, "is set without its other half. Set both the client certificate and its key.");
  return undefined;
}
