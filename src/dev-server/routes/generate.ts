import * as v from "valibot";
import { withLeadingSlash } from "../../secrets/credential.js";
import { isJsonObject, type Json } from "../../secrets/json.js";
import { type Call, demand, ok, type Reply, type Routes } from "../call.js";
import { satisfies } from "../credentials/converge.js";
import { type GenerationJob, generationDetails, prepare, recipeOf, runJob } from "../credentials/generation.js";
import { unknownKeyStatus, validRecipe } from "../credentials/recipes.js";
import { childFinder } from "../credentials/signers.js";
import type { Content, StoredCredential, WriteOptions } from "../credentials/table.js";
import { knownType, validMetadata } from "../credentials/values.js";
import { versionView } from "../credentials/views.js";
import { errors } from "../errors.js";
import { nameKey, validName } from "../names.js";
import { anyJson, flag, jsonBody, optional, readObject, text } from "../request.js";

const generateMembers = {
  name: text,
  type: text,
  mode: optional(v.picklist(["overwrite", "no-overwrite", "converge"])),
  overwrite: flag,
  parameters: anyJson,
  value: anyJson,
  metadata: anyJson,
};

export const generateRoutes: Routes = {
  "POST /api/v1/data": (call) => {
    const json = jsonBody(call);
    if (!isJsonObject(json) || json.regenerate !== true) return generate(call, json);
    const { name, metadata } = readObject({ name: text, regenerate: flag, metadata: anyJson }, json, unknownKeyStatus);
    return regenerate(call, validName(name), metadata);
  },

  "POST /api/v1/regenerate": (call) => {
    const { name, metadata } = readObject({ name: text, metadata: anyJson }, jsonBody(call));
    if (!name) throw errors.missingName();
    // This route alone adds no leading slash.
    if (!name.startsWith("/")) throw errors.notFound();
    return regenerate(call, name, metadata);
  },

  "POST /api/v1/bulk-regenerate": (call) => {
    const { signed_by } = readObject({ signed_by: text }, jsonBody(call));
    if (!signed_by) throw errors.missingSignedBy();
    return bulkRegenerate(call, withLeadingSlash(signed_by));
  },
};

export async function writeGenerated(call: Call, job: GenerationJob, options: WriteOptions): Promise<Reply> {
  const version = call.credentials.write(job.name, await runJob(call, job), options);
  return ok({ ...versionView(version, call), ...generationDetails(call, job) });
}

async function generate(call: Call, json: Json): Promise<Reply> {
  const body = readObject(generateMembers, json, unknownKeyStatus);
  const type = knownType(body.type);
  if (!type) throw errors.generateType("generate");
  const name = validName(body.name);
  if (body.mode && body.overwrite !== undefined) throw errors.overwriteAndMode();
  const recipe = validRecipe(type, body.parameters, body.value);
  const metadata = validMetadata(body.metadata);
  demand(call, "write", name);

  // The job is prepared whatever the mode, so a missing CA fails even when nothing would be written.
  const stored = call.credentials.named(name);
  const job = prepare(call, stored?.name ?? name, recipe);
  if (stored && stored.type !== type) throw errors.typeChange();

  const existing = stored?.active;
  const mode = body.overwrite === undefined ? (body.mode ?? "converge") : body.overwrite ? "overwrite" : "no-overwrite";
  if (existing && (mode === "no-overwrite" || (mode === "converge" && satisfies(existing, job)))) {
    return ok({ ...versionView(existing, call), ...generationDetails(call, job, { written: false }) });
  }
  return writeGenerated(call, job, { metadata });
}

function regenerate(call: Call, name: string, metadata: Json | undefined): Promise<Reply> {
  const options = { metadata: validMetadata(metadata) };
  return writeGenerated(call, prepareRegeneration(call, name), options);
}

function prepareRegeneration(call: Call, name: string): GenerationJob {
  demand(call, "write", name);
  const newest = call.credentials.named(name)?.newest;
  if (!newest) throw errors.notFound();
  return prepare(call, newest.credential.name, recipeOf(newest));
}

async function bulkRegenerate(call: Call, caName: string): Promise<Reply> {
  demand(call, "read", caName);
  const childrenOf = childFinder(call.credentials);
  // A set's iterator also visits what is added on the way, so each CA comes before its own children.
  const descendants = new Set<StoredCredential>(childrenOf(caName));
  for (const { name } of descendants) {
    for (const child of childrenOf(name)) if (nameKey(child.name) !== nameKey(caName)) descendants.add(child);
  }
  const jobs = [...descendants].map(({ name }) => prepareRegeneration(call, name));

  // Nothing is stored until everything is generated, so a failure changes nothing.
  const pending = new Map<string, Content>();
  for (const job of jobs) {
    const signer = job.signer && {
      ...job.signer,
      content: pending.get(job.signer.ca.name) ?? job.signer.content,
    };
    pending.set(job.name, await runJob(call, { ...job, signer }));
  }
  for (const [name, content] of pending) call.credentials.write(name, content);
  return ok({ regenerated_credentials: [...pending.keys()].sort((a, b) => (nameKey(a) < nameKey(b) ? -1 : 1)) });
}
