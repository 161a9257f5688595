import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";
import type { Endpoint } from "./endpoint.js";

/** A NO_PROXY list is read as Go reads it, since Terraform and both stores' own CLIs see the same variable. */
export function isListed(target: Endpoint, list: string): boolean {
  return list.split(",").some((entry) => entry !== "" && matches(target, entry.trim().toLowerCase()));
}

export function isLoopback(target: Endpoint): boolean {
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
