import { withLeadingSlash } from "../../secrets/credential.js";
import { dayMilliseconds } from "../../secrets/duration.js";
import { isJsonObject, type Json, type JsonObject, mapExactNumbers } from "../../secrets/json.js";
import { timestamp } from "../../secrets/text.js";
import { type Call, demand, ok, type Reply, type Routes } from "../call.js";
import { validCertificate } from "../credentials/certificate-value.js";
import { certificateOf, signingVersion } from "../credentials/signers.js";
import type { StoredCredential, Version } from "../credentials/table.js";
import { knownType, validMetadata, validValue } from "../credentials/values.js";
import { versionView } from "../credentials/views.js";
import { errors } from "../errors.js";
import { startsLike, validName } from "../names.js";
import { anyJson, flagQuery, integerQuery, jsonBody, readObject, requiredQuery, text } from "../request.js";

export const dataRoutes: Routes = {
  "GET /api/v1/data": (call) => {
    const path = call.query.get("path");
    if (path !== null) return find(call, withLeadingSlash(path).replace(/\/?$/, "/"));
    const part = call.query.get("name-like");
    return part === null ? readByName(call) : find(call, `%${part}`);
  },

  "GET /api/v1/data/:id": (call, id) => {
    const version = call.credentials.version(id);
    if (!version) throw errors.notFound();
    demand(call, "read", version.credential.name);
    return ok(versionView(version, call));
  },

  "PUT /api/v1/data": set,

  "DELETE /api/v1/data": (call) => {
    const name = requiredQuery(call, "name");
    const credential = call.credentials.named(name);
    if (!credential) throw errors.notFound();
    demand(call, "delete", name);
    call.credentials.delete(credential);
    return { status: 204 };
  },
};

function readByName(call: Call): Reply {
  const name = requiredQuery(call, "name");
  const current = flagQuery(call, "current");
  const limit = integerQuery(call, "versions");
  if (current && limit !== undefined) throw errors.currentAndVersions();
  if (limit !== undefined && limit < 0) throw errors.invalidQuery("versions");

  const credential = call.credentials.named(name);
  if (!credential || limit === 0) throw errors.notFound();
  demand(call, "read", name);
  const versions = current ? credential.current : credential.newestFirst(limit);
  return ok({ data: versions.map((version) => versionView(version, call)) });
}

function find(call: Call, pattern: string): Reply {
  const days = integerQuery(call, "expires-within-days");
  const rows = call.credentials
    .all()
    .filter(({ name }) => startsLike(name, pattern))
    .flatMap((credential) => (days === undefined ? credential.active : expiring(credential, days)) ?? [])
    .sort((a, b) => b.sequence - a.sequence)
    .flatMap(({ credential: { name }, createdAt, certificate }) => {
      const row: JsonObject = { name, version_created_at: timestamp(createdAt) };
      if (days !== undefined && certificate) row.expiry_date = timestamp(certificate.expiresAt);
      return Array<JsonObject>(call.permissions.timesListed(call.actor, name)).fill(row);
    });
  return ok({ credentials: rows });
}

function expiring({ newest }: StoredCredential, days: number): Version | undefined {
  return newest?.certificate && newest.certificate.expiresAt <= Date.now() + days * dayMilliseconds
    ? newest
    : undefined;
}

function set(call: Call): Reply {
  const json = jsonBody(call);
  if (!isJsonObject(json)) throw errors.malformed();
  const type = knownType(json.type);
  if (!type) throw errors.setType();
  const body = readObject({ name: text, type: text, value: anyJson, metadata: anyJson }, json);
  const name = validName(body.name);
  const metadata = validMetadata(body.metadata);

  const findCa = (caName: string) => {
    const version = signingVersion(call, caName);
    return { name: withLeadingSlash(caName), certificate: certificateOf(version) };
  };
  const content =
    type === "certificate"
      ? validCertificate(name, body.value, findCa)
      : { type, value: withDoubles(validValue(type, body.value)) };
  demand(call, "write", name);
  return ok(versionView(call.credentials.write(name, content, { metadata })));
}

/** CredHub reads any number but an integer as a double, and writes one that overflows as text. */
function withDoubles(value: Json): Json {
  return mapExactNumbers(value, (number) => {
    if (!/[.e]/i.test(number.text)) return number;
    const double = Number(number.text);
    return Number.isFinite(double) ? double : String(double);
  });
}
