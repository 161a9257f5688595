import type { JsonObject } from "../../secrets/json.js";
import { type Call, demand, may, ok, type Reply, type Routes } from "../call.js";
import { validCertificate } from "../credentials/certificate-value.js";
import { prepare, renewalParameters } from "../credentials/generation.js";
import { withKeyLength } from "../credentials/recipes.js";
import { childFinder, refreshChildren } from "../credentials/signers.js";
import type { StoredCredential, Version } from "../credentials/table.js";
import { validMetadata } from "../credentials/values.js";
import { certificateFlags, versionView } from "../credentials/views.js";
import { errors } from "../errors.js";
import { isUuid } from "../names.js";
import { anyJson, flag, flagQuery, integer, jsonBody, readObject, text } from "../request.js";
import { writeGenerated } from "./generate.js";

const regenerateMembers = {
  set_as_transitional: flag,
  allow_transitional_parent_to_sign: flag,
  key_length: integer,
  duration: integer,
  metadata: anyJson,
};

export const certificateRoutes: Routes = {
  "GET /api/v1/certificates": summarize,

  "GET /api/v1/certificates/:id/versions": (call, id) => {
    const credential = certificateFor(call, "read", id);
    const versions = flagQuery(call, "current") ? credential.current : credential.newestFirst();
    return ok(versions.map((version) => versionView(version, call)));
  },

  "POST /api/v1/certificates/:id/regenerate": regenerate,

  "POST /api/v1/certificates/:id/versions": (call, id) => {
    const { value, transitional } = readObject({ value: anyJson, transitional: flag }, jsonBody(call));
    const credential = certificateFor(call, "write", id);
    const content = validCertificate(credential.name, value);
    // On this route CredHub does not work out the flags, or the signer.
    const certificate = {
      ...content.certificate,
      isCa: false,
      selfSigned: false,
      generated: undefined,
      caName: undefined,
    };
    const version = call.credentials.write(credential.name, { ...content, certificate }, { transitional });
    if (transitional) refreshChildren(call, credential);
    return ok(versionView(version));
  },

  "PUT /api/v1/certificates/:id/update_transitional_version": (call, id) => {
    const { version } = readObject({ version: text }, jsonBody(call));
    const credential = certificateFor(call, "write", id);
    const chosen = version === undefined ? undefined : versionNamed(call, credential, version);
    if (chosen && chosen.credential !== credential) throw errors.foreignVersion();
    credential.transitional = chosen;
    refreshChildren(call, credential);
    return ok(credential.current.map((current) => versionView(current)));
  },

  "DELETE /api/v1/certificates/:id/versions/:version": (call, id, versionId) => {
    const credential = certificateFor(call, "delete", id);
    const version = knownVersion(call, versionId);
    if (version.credential !== credential) throw errors.notFound();
    const view = versionView(version);
    call.credentials.deleteVersion(version);
    if (view.transitional) refreshChildren(call, credential);
    return ok(view);
  },
};

function summarize(call: Call): Reply {
  const name = call.query.get("name");
  return ok({ certificates: name === null ? summarizeAll(call) : [summarizeNamed(call, name)] });
}

/**
 * In the summary of one certificate, `signs` holds every child, present or former, even one that the caller may not
 * read.
 */
function summarizeNamed(call: Call, name: string): JsonObject {
  const credential = call.credentials.named(name);
  if (credential?.type !== "certificate" || !may(call, "read", name)) throw errors.notFound();
  const signs = childFinder(call.credentials)(credential.name).map((child) => child.name);
  return summaryOf(credential, signs);
}

/** In the full listing, `signs` holds only readable certificates whose newest version spells the CA's name exactly. */
function summarizeAll(call: Call): JsonObject[] {
  const listed = call.credentials.all().filter(({ type, name }) => type === "certificate" && may(call, "read", name));
  const signs = new Map(listed.map(({ name }): [string, string[]] => [name, []]));
  for (const child of listed) if (signerOf(child) !== child.name) signs.get(signerOf(child))?.push(child.name);
  return listed.map((credential) => summaryOf(credential, signs.get(credential.name) ?? []));
}

function signerOf({ name, newest }: StoredCredential): string {
  return newest?.certificate?.selfSigned ? name : (newest?.certificate?.caName ?? "");
}

function summaryOf(credential: StoredCredential, signs: string[]): JsonObject {
  return {
    id: credential.id,
    name: credential.name,
    signed_by: signerOf(credential),
    signs,
    versions: credential.newestFirst().map((version) => ({ id: version.id, ...certificateFlags(version) })),
  };
}

async function regenerate(call: Call, id: string): Promise<Reply> {
  const body = withKeyLength(readObject(regenerateMembers, (call.body.length > 0 && jsonBody(call)) || {}));
  const metadata = validMetadata(body.metadata);
  const credential = certificateFor(call, "write", id);
  if (!credential.active) throw errors.notFound();

  const old = renewalParameters(credential.active);
  const parameters = { ...old, key_length: body.key_length ?? old.key_length, duration: body.duration ?? old.duration };
  const job = prepare(
    call,
    credential.name,
    { type: "certificate", parameters },
    { allowTransitional: body.allow_transitional_parent_to_sign },
  );
  const reply = await writeGenerated(call, job, { metadata, transitional: body.set_as_transitional });
  if (body.set_as_transitional) refreshChildren(call, credential);
  return reply;
}

function certificateFor(call: Call, operation: "read" | "write" | "delete", id: string): StoredCredential {
  // CredHub's write routes have no handler for a malformed id.
  if (operation !== "read" && !isUuid(id)) throw errors.internal();
  const credential = call.credentials.withId(id);
  if (credential?.type !== "certificate") throw errors.notFound();
  demand(call, operation, credential.name);
  return credential;
}

// CredHub's write routes have no handler for an unknown version.
function knownVersion({ credentials }: Call, id: string): Version {
  const version = credentials.version(id);
  if (!version) throw errors.internal();
  return version;
}

function versionNamed(call: Call, credential: StoredCredential, idOrLatest: string): Version | undefined {
  return idOrLatest === "latest" ? credential.newest : knownVersion(call, idOrLatest);
}
