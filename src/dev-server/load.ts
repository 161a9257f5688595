import * as v from "valibot";
import { credentialTypes, textMember, withLeadingSlash } from "../secrets/credential.js";
import { isJsonObject, type Json, JsonError, parseJson } from "../secrets/json.js";
import { parseCertificates } from "../secrets/public-parts.js";
import { quoted } from "../secrets/text.js";
import { validGrant } from "./auth/permissions.js";
import type { ServerState } from "./call.js";
import { type CertificateContent, validCertificate } from "./credentials/certificate-value.js";
import type { Content } from "./credentials/table.js";
import { knownType, validMetadata, validValue } from "./credentials/values.js";
import { ApiError, errors } from "./errors.js";
import { isUuid, nameKey, validName } from "./names.js";
import { anyJson, flag, optional, readObject, text, textList } from "./request.js";

/** A value lies inside three levels, which are the file, the `credentials` list and the entry. */
const nestingAroundValue = 3;

const exportedKeys = ["Credentials", "Name", "Type", "Value", "Metadata"];
const entryList = optional(v.array(v.custom<Json>(() => true)));
const fileMembers = { credentials: entryList, permissions: entryList };
const permissionMembers = { path: text, actor: text, operations: textList, uuid: text };
const versionMembers = {
  name: text,
  type: text,
  value: anyJson,
  id: text,
  version_created_at: text,
  metadata: anyJson,
  expiry_date: text,
  transitional: flag,
  certificate_authority: flag,
  self_signed: flag,
  generated: flag,
};

const advice = "Correct the file and start the server again.";

/** A fault in the file is shown to the user, so its message must quote no value. */
class Fault extends Error {}

/**
 * The text is JSON or YAML, with the lists `credentials` and `permissions`. Credentials come newest first, either as
 * the API returns versions or as `credhub export` writes them. The server must be a new one.
 */
export async function load(state: ServerState, fileText: string, warn: (message: string) => void): Promise<void> {
  // Some editors start a file with a byte order mark.
  const source = fileText.replace(/^\uFEFF/, "");
  const parse = /^\s*[{[]/.test(source) ? parseJson : (await import("./load-yaml.js")).parseYaml;
  const file = explained("the file", () => readEntry(fileMembers, withApiKeys(parse(source, nestingAroundValue))));
  if (!file.credentials && !file.permissions) {
    throw new Error('Cannot load the file: it has no "credentials" list. Write it as {"credentials": [...]}.');
  }
  const versions = (file.credentials ?? []).map(withApiKeys);
  const readCertificate = certificateReader(versions, warn);
  for (const [index, entry] of [...versions.entries()].reverse()) {
    explained(label("credentials", index, textMember(entry, "name")), () => loadVersion(state, entry, readCertificate));
  }
  for (const [index, entry] of (file.permissions ?? []).entries()) {
    explained(label("permissions", index, textMember(entry, "path")), () => loadPermission(state, entry));
  }
}

/** `credhub export --output-json` capitalises the keys of the file and of each entry. */
function withApiKeys(json: Json): Json {
  if (!isJsonObject(json)) return json;
  const isExported = (key: string) => exportedKeys.includes(key) && !(key.toLowerCase() in json);
  return Object.fromEntries(
    Object.entries(json).map(([key, member]) => [isExported(key) ? key.toLowerCase() : key, member]),
  );
}

function loadVersion({ credentials }: ServerState, json: Json, readCertificate: CertificateReader): void {
  const entry = readEntry(versionMembers, json);
  const name = validName(entry.name);
  const type = knownType(entry.type);
  if (!type) throw new Fault(`"type" must be one of ${credentialTypes.join(", ")}.`);
  const otherType = credentials.named(name)?.type ?? type;
  if (otherType !== type) throw new Fault(`It is a ${type}, but a later entry of the same name is a ${otherType}.`);
  if (entry.transitional && type !== "certificate") throw new Fault("Only a certificate can be transitional.");

  let content: Content;
  if (type === "certificate") {
    const { value, certificate } = readCertificate(name, entry.value);
    const { self_signed: selfSigned = certificate.selfSigned, generated = false } = entry;
    content = { type, value, certificate: { ...certificate, selfSigned, generated } };
  } else {
    // A recorded hash is kept, since hashing again would draw another salt.
    const hash = textMember(entry.value ?? null, "password_hash") ?? undefined;
    content = { type, value: validValue(type, entry.value, hash) };
  }
  credentials.write(name, content, {
    id: unusedUuid("id", entry.id, (id) => credentials.version(id)),
    createdAt: validTime(entry.version_created_at),
    metadata: validMetadata(entry.metadata),
    transitional: entry.transitional,
  });
}

function loadPermission({ permissions }: ServerState, json: Json): void {
  const entry = readEntry(permissionMembers, json);
  const grant = validGrant(entry);
  if (permissions.find(grant.actor, grant.path)) throw new Fault("This actor already has an entry for this path.");
  permissions.add(
    grant,
    unusedUuid("uuid", entry.uuid, (uuid) => permissions.withUuid(uuid)),
  );
}

/** The author of a file is told which member is wrong, whereas the API does not say. */
function readEntry<Members extends v.ObjectEntries>(members: Members, json: Json) {
  if (!isJsonObject(json)) throw new Fault("It must be a JSON object or a YAML mapping.");
  for (const [key, member] of Object.entries(json)) {
    const schema = Object.hasOwn(members, key) ? members[key] : undefined;
    if (!schema) throw new Fault(`${JSON.stringify(key)} is not one of its keys (${Object.keys(members).join(", ")}).`);
    if (!v.is(schema, member)) throw new Fault(`"${key}" has the wrong JSON type.`);
  }
  return readObject(members, json);
}

function unusedUuid(key: string, given: string | undefined, find: (uuid: string) => unknown): string | undefined {
  if (given === undefined) return undefined;
  if (!isUuid(given)) throw new Fault(`"${key}" must be a UUID, or be left out.`);
  if (find(given)) throw new Fault(`Another entry has the same "${key}".`);
  return given.toLowerCase();
}

function validTime(given: string | undefined): number | undefined {
  if (given === undefined) return undefined;
  const time = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(given) ? Date.parse(given) : Number.NaN;
  if (Number.isNaN(time)) throw new Fault('"version_created_at" must look like 2030-01-02T03:04:05Z, or be left out.');
  return time;
}

function label(list: string, index: number, name: string | null): string {
  return `${list}[${index}]${name ? ` (${JSON.stringify(name)})` : ""}`;
}

function explained<Result>(place: string, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    if (error instanceof JsonError) throw new Error(`Cannot load ${place}: It ${error.message}. ${advice}`);
    if (!(error instanceof Fault || error instanceof ApiError)) throw error;
    // The API's own advice is about requests, so it is dropped.
    const cause =
      error.message === errors.malformed().message
        ? '"value" does not have the shape that its type needs.'
        : error.message.replace(/ Please .*/, "").replace(/^The request includes/, '"value" includes');
    throw new Error(`Cannot load ${place}: ${cause.replace(/\.?$/, ".")} ${advice}`);
  }
}

type CertificateReader = (name: string, value: Json | undefined) => CertificateContent;

/** The reader checks a loaded certificate and links it to its CA, which may be anywhere among `entries`. */
function certificateReader(entries: Json[], warn: (message: string) => void): CertificateReader {
  const listed = entries.filter(isJsonObject).flatMap((entry) => {
    const [name, certificate] = [textMember(entry, "name"), textMember(entry.value ?? null, "certificate")];
    return name && certificate && knownType(entry.type) === "certificate"
      ? [{ name: withLeadingSlash(name), certificate }]
      : [];
  });
  // The API's replies never name a certificate's signer, so it is recognised by its PEM.
  const namesByPem = new Map(listed.map(({ name, certificate }) => [firstPemBlock(certificate), name]));

  return (name, value = null) => {
    const givenCaName = textMember(value, "ca_name");
    const caVersions = givenCaName ? listed.filter((ca) => nameKey(ca.name) === nameKey(givenCaName)) : [];
    const signer = caVersions.find((ca) => hasSigned(ca.certificate, textMember(value, "certificate") ?? ""));
    const content = validCertificate(name, value ?? undefined, signer && (() => signer));
    // An export holds one path, and only current versions, so the version that signed may well be missing.
    if (givenCaName && !signer)
      warn(`${quoted(name)} is loaded without a ca: the file has no version of ${quoted(givenCaName)} that signed it.`);
    const caName =
      content.certificate.caName ??
      caVersions[0]?.name ??
      namesByPem.get(firstPemBlock(textMember(content.value, "ca")));
    return { ...content, certificate: { ...content.certificate, caName } };
  };
}

function hasSigned(caPem: string, pem: string): boolean {
  const [ca] = parseCertificates(caPem);
  return ca !== undefined && parseCertificates(pem)[0]?.verify(ca.publicKey) === true;
}

function firstPemBlock(pem: string | null): string {
  return pem?.split("-----END")[0]?.trim() ?? "";
}
