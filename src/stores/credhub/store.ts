import { withLeadingSlash } from "../../secrets/credential.js";
import type { StoreArguments } from "../arguments.js";
import type { Lifetime } from "../factory.js";
import type { Environment } from "../setting-sources.js";
import type { Store } from "../store.js";
import { trashByCopying } from "../trash/by-copying.js";
import { credhubAuthorities, fetchSigner } from "./authorities.js";
import { CredhubClient } from "./client.js";
import { credhubPermissions } from "./permissions.js";
import { credhubReads, nameKey } from "./reads.js";
import { resolveCredhubSettings } from "./settings.js";
import { credhubWrites, holds } from "./writes.js";

export function nameFault(name: string): string | undefined {
  const full = withLeadingSlash(name);
  if (full.length > 1024) return "CredHub names have at most 1024 characters.";
  if (!/^[\w/.:,()[\]+-]+$/.test(full))
    return "CredHub names hold only ASCII letters, digits and - _ / . : , ( ) [ ] +";
  return full.endsWith("/") || full.includes("//") ? 'CredHub names neither end in "/" nor hold "//".' : undefined;
}

export function openCredhub(args: StoreArguments, environment: Environment, lifetime: Lifetime): Store {
  const settings = resolveCredhubSettings(args, environment);
  const client = new CredhubClient(settings, lifetime);
  const authorities = credhubAuthorities(client);
  const secrets = { nameFault, ...credhubReads(client), ...credhubWrites(client), authorities };
  let signers: Promise<Map<string, string | undefined>> | undefined;
  return {
    kind: "credhub",
    address: settings.origin,
    protection: settings.tls.skipVerify ? "unverified" : "verified",
    fixesType: true,
    connect: () => client.connect(),
    identity: () => client.identity(),
    nameKey,
    holds,
    ...secrets,
    // The trash records a signer for good, so it does not use the listing below, which may be out of date.
    trash: trashByCopying({ ...secrets, signerOf: (name) => fetchSigner(client, name) }),
    async signerOf(name) {
      signers ??= authorities.list().then((all) => new Map(all.map((entry) => [nameKey(entry.name), entry.signer])));
      return (await signers).get(nameKey(name));
    },
    permissions: credhubPermissions(client),
    close: () => client.close(),
  };
}
