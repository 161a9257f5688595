import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";

// A source without a host means the default registry, which differs between the two tools.
const defaultHosts = ["registry.opentofu.org", "registry.terraform.io"];

export function fullAddresses(source: string): string[] {
  const address = source.trim().toLowerCase();
  const match = /^([a-z0-9][a-z0-9.-]*(?::\d+)?\/)?[a-z0-9][a-z0-9-]*\/credhub$/.exec(address);
  if (!match)
    throw new UserError(`${quoted(source)} is no source address for this provider. Write [HOST/]NAMESPACE/credhub.`);
  return match[1] ? [address] : defaultHosts.map((host) => `${host}/${address}`);
}
