import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";

// A source without a host means the default registry, which differs between the two tools.
const defaultHosts = ["registry.opentofu.org", "registry.terraform.io"];

const sourcePattern = /^([a-z0-9][a-z0-9.-]*(?::\d+)?\/)?[a-z0-9][a-z0-9_-]*\/([a-z0-9][a-z0-9-]*)$/;

/** The source must end in `type`, which names a provider's program. With null it may end in any type. */
export function fullAddresses(source: string, type: string | null = "credhub"): string[] {
  const address = source.trim().toLowerCase();
  const match = sourcePattern.exec(address);
  if (!match || (type !== null && match[2] !== type)) {
    const whose = type === null ? "of a" : "for this";
    throw new UserError(
      `${quoted(source)} is no source address ${whose} provider. Write [HOST/]NAMESPACE/${type ?? "TYPE"}.`,
    );
  }
  return match[1] ? [address] : defaultHosts.map((host) => `${host}/${address}`);
}
