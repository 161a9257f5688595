import { givenValue } from "../secrets/canonical.js";
import { type Credential, documentOf, type SecretVersion } from "../secrets/credential.js";
import { isSignedBy } from "../secrets/inspection.js";
import { isJsonObject, type Json } from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { orMissing } from "./errors.js";
import type { Store } from "./store.js";

// CredHub never returns `ca_name`, so a certificate that is written back as it was read loses the link to its CA.

/** A certificate loses `ca` and `ca_name`, because the server fills `ca` in when the CA is given by name. */
export function withoutCa(version: Credential): Json {
  const value = givenValue(version);
  if (version.type !== "certificate" || !isJsonObject(value)) return value;
  const { ca: _ca, ca_name: _name, ...rest } = value;
  return rest;
}

/** The copy names its CA only if the CA's active version signed it, because the server would otherwise refuse it. */
export async function linkedCopy(
  store: Pick<Store, "read">,
  version: Credential,
  ca: string | undefined,
): Promise<Credential> {
  const authority = ca ? await orMissing(store.read(ca)) : null;
  const value = withoutCa(version);
  const isLinkable = ca && authority && isSignedBy(version, authority) && isJsonObject(value);
  return { type: version.type, value: isLinkable ? new Plaintext({ ...value, ca_name: ca }) : version.value };
}

/** The copy repeats the version exactly. If the store cannot link it to its CA again, `lostSigner` names that CA. */
export async function copyOf(store: Store, version: SecretVersion): Promise<{ copy: Credential; lostSigner?: string }> {
  // Vault keeps empty members, which a typed write would drop.
  if (!store.rules.fixesType && !store.rules.hasValue(version, version))
    return { copy: { type: "json", value: new Plaintext(documentOf(version)) } };
  const authorities = version.type === "certificate" ? store.authorities : undefined;
  const ca =
    authorities && (version.records?.recipe?.ca ?? (await orMissing(authorities.linksOf(version.name)))?.signer);
  const copy = await linkedCopy(store, version, ca);
  return ca && copy.value === version.value ? { copy, lostSigner: ca } : { copy };
}
