import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";
import { type Endpoint, endpointOf, type ProxyAddress, type ProxySetting, parseProxy } from "./address.js";

export interface ProxyChoice {
  /** A proxy that was named for this store wins over those in `variables`. */
  named?: ProxySetting | undefined;
  /** `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` are looked up here. */
  variables: NodeJS.ProcessEnv;
}

/** Undefined means a direct connection. A setting that applies and is wrong throws a ProxyError. */
export function chooseProxy({ named, variables }: ProxyChoice, url: URL): ProxyAddress | undefined {
  const target = endpointOf(url);
  const exempt = isListed(target, inEitherCase(variables, "NO_PROXY")?.text ?? "");
  if (named) {
    const proxy = parseProxy(named);
    // As in the CredHub CLI, NO_PROXY does not apply to a jumpbox, behind which even "localhost" is another machine.
    return exempt && proxy.kind !== "ssh" ? undefined : proxy;
  }
  const found = inEitherCase(variables, url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!found || exempt || isLoopback(target)) return undefined;
  return parseProxy(found.text.includes("://") ? found : { ...found, text: `http://${found.text}` });
}

function inEitherCase(variables: NodeJS.ProcessEnv, name: string): ProxySetting | undefined {
  return [name, name.toLowerCase()]
    .map((source) => ({ source, text: variables[source]?.trim() ?? "" }))
    .find(({ text }) => text);
}

/** A NO_PROXY list is read as Go reads it, since Terraform and both stores' own CLIs see the same variable. */
function isListed(target: Endpoint, list: string): boolean {
  return list.split(",").some((entry) => entry !== "" && matches(target, entry.trim().toLowerCase()));
}

function isLoopback(target: Endpoint): boolean {
  return target.host === "localhost" || isListed(target, "127.0.0.0/8,::1");
}

function matches({ host, port }: Endpoint, entry: string): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInNetwork(host, network, Number(bits));

  const [, name = entry, onlyPort] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  if (isIP(name) || isIP(host)) return isInNetwork(host, name, widthOf(name));

  const domain = domainToASCII(name.replace(/^\*?\./, ""));
  const onlySubdomains = /^\*?\./.test(name);
  return domain !== "" && (host.endsWith(`.${domain}`) || (host === domain && !onlySubdomains));
}

const widthOf = (address: string) => (isIP(address) === 6 ? 128 : 32);
const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");

function isInNetwork(host: string, network: string, bits: number): boolean {
  if (!isIP(host) || !isIP(network) || bits > widthOf(network)) return false;
  const list = new BlockList();
  list.addSubnet(network, bits, familyOf(network));
  return list.check(host, familyOf(host));
}
