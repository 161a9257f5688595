import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { TlsSettings } from "../../http/agents.js";
import { errorCode } from "../../http/errors.js";
import type { ProxyChoice } from "../../http/proxy/choice.js";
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

export type TextArgument = Exclude<keyof VaultArguments, "skip_tls_verify">;

/** Where one server's settings may come from. */
export interface Sources {
  environment: Environment;
  argument(name: TextArgument): Setting | undefined;
  /** By the part of its name after `VAULT_` or `BAO_`. */
  variable(...suffixes: string[]): Setting | undefined;
  variableName(suffix: string): string;
  /** An address variable that names another server, whose variables and saved token are therefore not used. */
  otherServer: Setting | undefined;
}

export interface VaultSettings {
  /** Without a final slash. */
  address: string;
  namespace: string | undefined;
  tls: TlsSettings;
  proxy: ProxyChoice;
  timeoutMilliseconds: number;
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
  const sources: Sources = {
    environment,
    argument,
    variable,
    variableName: (suffix) => `${environment.prefix}${usable[0]?.prefix ?? "VAULT_"}${suffix}`,
    otherServer: families.find(({ server }) => server && baseOf(server) !== address)?.server,
  };

  return {
    address,
    namespace: (argument("namespace") ?? variable("NAMESPACE"))?.text.trim(),
    tls: {
      authorities: authorities(sources),
      client: clientCertificate(sources),
      serverName: (argument("tls_server_name") ?? variable("TLS_SERVER_NAME"))?.text.trim(),
      skipVerify: vault?.skip_tls_verify ?? parseFlag(variable("SKIP_VERIFY")),
    },
    proxy: { named: variable("PROXY_ADDR", "HTTP_PROXY"), variables: environment.variables },
    timeoutMilliseconds: parseTimeout(setting("timeout", timeout) ?? variable("CLIENT_TIMEOUT")),
    sources,
  };
}

function authorities({ argument, variable }: Sources): string[] | undefined {
  const pem = argument("ca_cert") ?? variable("CACERT", "CACERT_BYTES");
  const folder = variable("CAPATH");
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

function clientCertificate({ argument, variable }: Sources): TlsSettings["client"] {
  const certificate = argument("client_cert") ?? variable("CLIENT_CERT");
  const key = argument("client_key") ?? variable("CLIENT_KEY");
  if (certificate && key) return readClientCertificate(certificate, key);
  const half = certificate ?? key;
  if (half) throw invalid(half, "is set without its other half. Set both the client certificate and its key.");
  return undefined;
}
