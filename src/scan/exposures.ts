// With no store to compare with, a secret is known by where it stands: the host has marked it, or its attribute is one
// that holds a secret.
import { isRecord } from "./is-record.js";
import { memberOf, type Place, type Step, typeIn, unwrapped } from "./places.js";
import type { SavedObject } from "./saved-objects.js";

export interface Exposure extends Place {
  reason: "secret_attribute" | "sensitive";
  /** The report must redact these, and never print them. */
  texts: string[];
}

const generatedKey = ["private_key_pem", "private_key_pem_pkcs8", "private_key_openssh"];
const savedMap = ["data", "data_json"];

/**
 * Older hosts and older releases of these providers did not mark the attributes, and orange-cloudfoundry/credhub never
 * has. That provider's types have the same names as ours.
 */
const secretAttributes = new Map(
  Object.entries({
    random_password: ["result", "bcrypt_hash"],
    random_bytes: ["base64", "hex"],
    tls_private_key: generatedKey,
    tls_cert_request: generatedKey,
    tls_self_signed_cert: generatedKey,
    tls_locally_signed_cert: ["ca_private_key_pem"],
    "data.tls_public_key": generatedKey,
    vault_generic_secret: savedMap,
    vault_kv_secret: savedMap,
    vault_kv_secret_v2: savedMap,
    vault_generic_endpoint: ["data_json"],
    vault_approle_auth_backend_login: ["secret_id"],
    vault_approle_auth_backend_role_secret_id: ["secret_id"],
    vault_pki_secret_backend_acme_eab: ["key"],
    "data.vault_generic_secret": savedMap,
    "data.vault_kv_secret": savedMap,
    "data.vault_kv_secret_v2": savedMap,
    "data.vault_nomad_access_token": ["secret_id"],
    credhub_generic: ["data_value", "data_json", "data_credential"],
    "data.credhub_value": ["value"],
    "data.credhub_password": ["password"],
    "data.credhub_user": ["password"],
    "data.credhub_json": ["json", "data"],
    "data.credhub_generic": ["credential"],
    "data.credhub_certificate": ["private_key"],
    "data.credhub_rsa": ["private_key"],
    "data.credhub_ssh": ["private_key"],
  }),
);
const ownSecretAttributes = [...secretAttributes].flatMap(([type, names]) => (type.includes("credhub_") ? names : []));

/** The vault provider has hundreds of types, which use these names for secrets, also in nested blocks. */
const secretInVault = new RegExp(
  `(^|\\.)(${[
    "(self_managed_|current_|last_)?password|bindpass|credentials|plaintext|pem_bundle|pem_json|service_account_json",
    "(oidc_)?client_secret|(aws_)?secret_access_key|(secret|private|client|client_tls|tls_certificate|integration)_key",
    "((client|api|access|wrapping|wrapped|security|aws_session|service_account)_)?token",
    "(token_reviewer|service_account)_jwt",
  ].join("|")})$`,
);

const membersOf = (value: unknown): [Step, unknown][] =>
  Array.isArray(value) ? [...value.entries()] : Object.entries(isRecord(value) ? value : {});

/** Maps at the top level hold users' keys, so only lists are entered, which is how blocks are saved. */
function vaultPaths(block: unknown): Step[][] {
  return membersOf(block).flatMap(([name, value]): Step[][] => {
    if (typeof value === "string") return secretInVault.test(String(name)) ? [[name]] : [];
    const isBlock = Array.isArray(value) || /^\d/.test(String(isRecord(value) ? Object.keys(value)[0] : ""));
    return isBlock || typeof name === "number" ? vaultPaths(value).map((path) => [name, ...path]) : [];
  });
}

function secretPaths({ place, value }: SavedObject): Step[][] {
  const type = typeIn(place.address);
  const paths = secretAttributes.get(type)?.map((name) => [name]) ?? [];
  if (/^(data\.)?vault_/.test(type)) return [...paths, ...vaultPaths(value)];
  // orange-cloudfoundry/credhub saved an unsalted hash of the value, which a guess can be checked against.
  const isHashed = type.startsWith("credhub_") && /^[0-9a-f]{128}$/.test(String(memberOf(value, "signature")));
  return isHashed ? [...paths, ["signature"]] : paths;
}

const isFingerprint = (value: unknown) =>
  typeof value === "string" && /^(version|hmac|set|template)-sha256:[0-9a-f]{64}$/.test(value);

/** An output that holds one of our blocks whole has to be marked as sensitive, though it holds no secret. */
function textsIn(wrapped: unknown): string[] {
  const value = unwrapped(wrapped);
  if (typeof value === "number" || typeof value === "bigint") return [String(value)];
  if (typeof value === "string") return /^\s*(\{\}|null)?\s*$/.test(value) || isFingerprint(value) ? [] : [value];
  // A plan gives bytes for a value that could not be decoded, and an extension for one that is not known yet.
  if (value instanceof Uint8Array) return [""];
  if (isRecord(value) && Object.getPrototypeOf(value) !== Object.prototype) return [];
  if (isRecord(value) && isRecord(value.sealed) && "hint" in value.sealed) return [];
  // These members are known even in a plan, which leaves out those that are not.
  const isOwnBlock = isRecord(value) && ("plaintext_in_state" in value || ("on_destroy" in value && "exists" in value));
  const members = membersOf(value).filter(
    ([name]) => !isOwnBlock || ownSecretAttributes.includes(String(name)) || name === "moved_from",
  );
  return members.flatMap(([, member]) => textsIn(member));
}

/** A mark can name an element of a set by its value. The whole set then stands for it. */
function valueAt(root: unknown, path: Step[]): unknown {
  let value = root;
  for (const step of path) {
    const inner = unwrapped(value);
    if (inner instanceof Uint8Array || (Array.isArray(inner) && !/^\d+$/.test(String(step)))) return inner;
    value = memberOf(inner, step) ?? memberOf(value, step);
  }
  return value;
}

export function exposuresIn(object: SavedObject): Exposure[] {
  const exposed = (reason: Exposure["reason"], paths: Step[][]) =>
    paths.flatMap((attribute) => {
      const texts = textsIn(valueAt(object.value, attribute));
      return texts.length > 0 ? { ...object.place, attribute, reason, texts } : [];
    });
  return [...exposed("secret_attribute", secretPaths(object)), ...exposed("sensitive", object.marks)];
}

/** A remedy is a few words for a table. The kind is for programs, and for the longer note below that table. */
export interface Remedy {
  kind: "adopt" | "twin" | "bridge" | "ephemeral" | "generate" | "apply" | "reference" | "encrypt" | "remove";
  text: string;
}

const adoptable =
  /^(random_password|tls_(private_key|cert_request|(self|locally)_signed_cert)|(data\.)?vault_(kv_secret(_v2)?|generic_secret))$/;
/** These resources are sent no secret. The one in their state was issued by Vault. */
const issuing =
  /^vault_(token|\w+_login|\w+_creds|identity_oidc_client|approle_auth_backend_role_secret_id|pki_\w+_(cert|cert_request|certificate|eab))$/;

/** State holds a write-only argument as null, so a twin shows beside its argument. */
function twinOf(object: SavedObject | undefined, attribute: Step[]): string | undefined {
  return attribute
    .map((step, depth) => ({ twin: `${step}_wo`, block: unwrapped(valueAt(object?.value, attribute.slice(0, depth))) }))
    .find(({ twin, block }) => isRecord(block) && twin in block)?.twin;
}

function bridgeCommand(provider = ""): string {
  const [, host = "", source = "SOURCE"] = /([\w.:-]+)\/([\w-]+\/[\w-]+)/.exec(provider) ?? [];
  return `credhub-tf bridge ${/^(registry\.(terraform\.io|opentofu\.org))?$/.test(host) ? "" : `${host}/`}${source}`;
}

/** Says how to get a secret out of a place. `object` is the one that the place is in, if it is in any. */
export function remedyFor({ section, address, attribute }: Place, object: SavedObject | undefined): Remedy {
  const type = typeIn(address);
  const [first] = attribute;
  if (section.startsWith("tfconfig") || section === "configuration")
    return { kind: "remove", text: "take it out of the configuration" };
  if (section === "backend") return { kind: "remove", text: "give it in an environment variable" };
  if (type === "var") return { kind: "ephemeral", text: "ephemeral = true" };
  if (type === "output") return { kind: "reference", text: "output the secret's name" };
  if (adoptable.test(type)) return { kind: "adopt", text: "credhub-tf adopt" };
  if (type.startsWith("data.credhub_")) return { kind: "ephemeral", text: `ephemeral "${type.slice(5)}"` };
  if (type.startsWith("data.")) return { kind: "ephemeral", text: "an ephemeral resource" };
  if (type.startsWith("credhub_") && first === "signature")
    return { kind: "apply", text: "apply without plaintext_in_state" };
  if (first === "moved_from") return { kind: "apply", text: "apply" };
  if (type === "credhub_generic" && String(first).startsWith("data_"))
    return { kind: "twin", text: first === "data_value" ? "data_value_wo" : "data_json_wo" };
  if (/^(terraform_data|null_resource|credhub_\w+)$/.test(type) || first === "keepers" || first === "index_key")
    return { kind: "reference", text: "use the secret's revision" };
  if (type.startsWith("random_")) return { kind: "generate", text: "credhub_password" };
  const twin = twinOf(object, attribute);
  if (twin) return { kind: "twin", text: twin };
  if (!type || issuing.test(type)) return { kind: "encrypt", text: "encrypt the state" };
  return { kind: "bridge", text: bridgeCommand(object?.provider) };
}
