import { withLeadingSlash } from "../../secrets/credential.js";
import type { StoreArguments } from "../arguments.js";
import type { Environment } from "../setting-sources.js";
import { remembered } from "../shared-reads.js";
import type { Lifetime, Rules, Store } from "../store.js";
import { credhubAuthorities } from "./authorities.js";
import { CredhubClient } from "./client.js";
import { credhubDestruction } from "./destruction.js";
import { credhubPermissions } from "./permissions.js";
import { credhubReads, nameKey } from "./reads.js";
import { requireGeneratable } from "./recipes.js";
import { resolveCredhubSettings } from "./settings.js";
import { trashByCopying } from "./trash/trash.js";
import { hasValue, requireStorable } from "./values.js";
import { isUuid } from "./versions.js";
import { credhubWrites } from "./writes.js";

function nameFault(name: string): string | undefined {
  const full = withLeadingSlash(name);
  if (full.length > 1024) return "CredHub names have at most 1024 characters.";
  if (!/^[\w/.:,()[\]+-]+$/.test(full))
    return "CredHub names hold only ASCII letters, digits and - _ / . : , ( ) [ ] +";
  return full.endsWith("/") || full.includes("//") ? 'CredHub names neither end in "/" nor hold "//".' : undefined;
}

const credhubRules: Rules = {
  fixesType: true,
  listsRoot: true,
  hasCheckAndSet: false,
  destroysAnyVersion: false,
  nameInId: () => undefined,
  adviceOnCopy:
    'If a BOSH manifest converges this variable, give it "update_mode: no-overwrite", or the next deploy replaces the copy.',
  nameKey,
  nameFault,
  versionLabel: (id) => (isUuid(id) ? id.slice(0, 8) : undefined),
  hasValue,
  requireStorable,
  requireGeneratable,
};

export function openCredhub(args: StoreArguments, environment: Environment, lifetime: Lifetime): Store {
  const settings = resolveCredhubSettings(args, environment);
  const client = new CredhubClient(settings, lifetime);
  const authorities = credhubAuthorities(client);
  const { generate, regenerate, ...writes } = credhubWrites(client);
  const secrets = { ...credhubReads(client), ...writes, rules: credhubRules, authorities };
  // One listing answers for every certificate of a run.
  const listings = new Map<string, Promise<Map<string, string | undefined>>>();
  const listSigners = async () =>
    new Map((await authorities.list()).map(({ name, signer }) => [nameKey(name), signer]));
  const signerOf = async (name: string) => (await remembered(listings, "/", listSigners)).get(nameKey(name));

  return {
    ...secrets,
    ...credhubDestruction(client, secrets),
    readOnce: secrets.read,
    server: {
      product: "credhub",
      address: settings.origin,
      protection: settings.tls.skipVerify ? "unverified" : "verified",
      connect: () => client.connect(),
      identity: () => client.identity(),
      close: () => client.close(),
    },
    generator: { generate, regenerate, signerOf },
    trash: trashByCopying(secrets),
    permissions: credhubPermissions(client),
  };
}
