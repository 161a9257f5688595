import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config } from "../../framework/schema.js";
import { type Dynamic, mapValues, unknown } from "../../framework/values.js";
import { type CredentialType, documentOf, type SecretVersion } from "../../secrets/credential.js";
import { revisionOf, setFingerprint } from "../../secrets/fingerprint.js";
import { isJsonObject } from "../../secrets/json.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { defaultConcurrency, readEach } from "../../stores/bulk.js";
import { orMissing } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import { defineReader } from "../define.js";
import { toDynamic, toJson } from "../dynamic-json.js";
import { claim } from "../lifecycle/claims.js";
import { type Connection, connected } from "../session.js";
import {
  checkedPublicParts,
  describeValue,
  missingVersion,
  publicSchema,
  versionSchema,
} from "../version-attributes.js";
import { checkNotEmpty, requireValidName, requireValidPath } from "./choose.js";
import { requireNormalised } from "./kinds.js";
import { readById, readByName, requirePinned } from "./pinning.js";

const maxConcurrency = 256;

/** Over HTTP/1.1, each request in flight takes a connection of its own. */
const concurrencyFor = ({ server }: Store) => (server.isMultiplexed?.() ? maxConcurrency : defaultConcurrency);

const selectionSchema = {
  path: attribute.string("Read every secret below this path, at any depth.", { check: checkNotEmpty }),
  names: attribute.stringList("Read these secrets. Results are keyed by the names as written here."),
  allow_missing: attribute.bool("Do not fail if a named secret does not exist, or if nothing is below `path`."),
  concurrency: attribute.integer(
    `How many requests to have in flight. Default ${defaultConcurrency}, ` +
      `or ${maxConcurrency} once the server has answered over HTTP/2.`,
    { min: 1, max: maxConcurrency },
  ),
};
type Selection = Config<typeof selectionSchema>;
type Found = [name: string, version: SecretVersion | null];

function exactlyOne(choices: Record<string, unknown>, report: Diagnostics): void {
  const given = Object.values(choices).filter((value) => value !== null);
  if (given.length > 0 && given.filter((value) => value !== unknown).length <= 1) return;
  report.error("Choose the secrets one way", `Set exactly one of: ${Object.keys(choices).join(", ")}.`, ["path"]);
}

const requiredNames = ({ names, allow_missing }: Selection) => (allow_missing ? [] : (names ?? []));

/** Both stores list a mistyped folder as an empty one, and consumers would then be sent no secrets at all. */
async function namesBelow(path: string, store: Store, allowMissing: boolean | null): Promise<string[]> {
  const listed = await store.list(path);
  if (listed.length > 0 || allowMissing) return listed.filter((name) => !isReservedName(name));
  throw new DiagnosticError(
    "No secrets below this path",
    `Nothing that this identity may list is below ${quoted(path)}. Check the spelling, and that it is a folder and ` +
      "not a secret's name. If the folder may be empty, set allow_missing = true.",
    ["path"],
  );
}

async function readSelection(
  { path, names, allow_missing, concurrency }: Selection,
  connection: Connection,
): Promise<Found[]> {
  const { store } = connection;
  for (const name of names ?? []) requireValidName(name, store, "names");

  if (path) requireValidPath(path, store, "path");
  // A listing includes secrets whose newest version is deleted, so only a secret that is named has to exist.
  const mustExist = names !== null && !allow_missing;
  const read = async (name: string): Promise<Found> => {
    const reading = readByName(connection, name);
    return [name, await (mustExist ? reading : orMissing(reading))];
  };
  const chosen = names ?? (await namesBelow(path ?? "", store, allow_missing));
  const found = await readEach(chosen, read, concurrency ?? concurrencyFor(store));
  return names ? found : found.filter(([, version]) => version);
}

const typesWithPublicParts: CredentialType[] = ["user", "certificate", "rsa", "ssh"];

function publicPartsByName(found: Found[], report: Diagnostics) {
  const entries = found.flatMap(([name, version]) => {
    if (!version || !typesWithPublicParts.includes(version.type)) return [];
    const { withheld: _, ...parts } = checkedPublicParts(version, report);
    return [[name, parts] as const];
  });
  return Object.fromEntries(entries);
}

const listAttributes = (schema: object) =>
  Object.keys(schema)
    .map((name) => `\`${name}\``)
    .join(", ");

export const bulkDataSource = defineReader({
  name: "credhub_secrets",
  description:
    "Finds the current versions of many secrets at once, " +
    "with far more requests in flight than separate data sources allow. It saves no values.",
  schema: {
    ...selectionSchema,
    secrets: attribute.objectMap(`By name, each secret's \`name\`, ${listAttributes(versionSchema)}.`, {
      name: attribute.string(""),
      ...versionSchema,
    }),
    public_parts: attribute.objectMap(
      `By name, for each user, certificate and key pair: ${listAttributes(publicSchema)}. ` +
        "A part that its type lacks is empty.",
      publicSchema,
    ),
    ids: attribute
      .stringMap("By name, the version id of each secret that exists. Pass it to the ephemeral resource's `cred_ids`.")
      .computed(),
    fingerprint: attribute
      .string("Changes when any of the secrets does, or one joins or leaves the set. It reveals nothing about them.")
      .computed(),
    revision: versionSchema.revision,
  },
  validate: ({ path, names }, report) => exactlyOne({ path, names }, report),

  async read(config, call) {
    const connection = connected(call);
    for (const name of requiredNames(config)) claim(name, "isReadByDataSource", call);
    const found = await readSelection(config, connection);
    for (const [, version] of found) if (version) requirePinned(version);
    const secrets = mapValues(Object.fromEntries(found), (version, name) =>
      version ? { ...describeValue(version, connection.fingerprint), name: version.name } : { ...missingVersion, name },
    );
    const fingerprint = setFingerprint(mapValues(secrets, (secret) => secret.fingerprint));
    return {
      secrets,
      public_parts: publicPartsByName(found, call.report),
      fingerprint,
      revision: revisionOf(fingerprint),
      ids: Object.fromEntries(found.flatMap(([name, version]) => (version ? [[name, version.id]] : []))),
    };
  },
});

function readIds(ids: Dynamic, { allow_missing, concurrency }: Selection, connection: Connection): Promise<Found[]> {
  const given = toJson(ids);
  const invalid = () =>
    new DiagnosticError("Invalid cred_ids", "Give a map from name to version id, or a list of ids.", ["cred_ids"]);
  if (!isJsonObject(given) && !Array.isArray(given)) throw invalid();
  const read = async ([key, id]: [string, unknown]): Promise<Found> => {
    if (typeof id !== "string") throw invalid();
    const version = await (allow_missing ? orMissing(readById(connection, id)) : readById(connection, id));
    return [Array.isArray(given) && version ? version.name : key, version];
  };
  return readEach(Object.entries(given), read, concurrency ?? concurrencyFor(connection.store));
}

/** A list of ids is keyed by the secrets' names, so it has room for only one version of each. */
function requireOneVersionOfEach(present: { name: string; version: SecretVersion }[]): void {
  const delivered = new Map(present.map(({ name, version }) => [name, version.id]));
  const dropped = present.find(({ name, version }) => delivered.get(name) !== version.id);
  if (!dropped) return;
  throw new DiagnosticError(
    "Several versions of one secret",
    `cred_ids lists several versions of ${quoted(dropped.name)}, and values has room for one under that name. ` +
      "Give a map with a key of your own for each id.",
    ["cred_ids"],
  );
}

export const bulkEphemeralResource = defineReader({
  name: "credhub_secrets",
  description:
    "Delivers many secrets at once without saving them. " +
    "Set `cred_ids` from the data source, so that apply uses the versions that the plan showed.",
  schema: {
    cred_ids: attribute.dynamic(
      "Read these versions: a map from name to id, such as the data source's `ids`, or a list with one id for each secret.",
    ),
    ...selectionSchema,
    as_documents: attribute.bool("Deliver a string as a document too, like the `data` of `credhub_json`."),
    values: attribute
      .dynamic("By name, each secret that exists: a string for `value` and `password`, otherwise its document.")
      .computed()
      .sensitive(),
  },
  validate: ({ cred_ids, path, names }, report) => exactlyOne({ cred_ids, path, names }, report),

  async read(config, call) {
    const connection = connected(call);
    for (const name of requiredNames(config)) claim(name, "isReadByEphemeral", call);
    const found = await (config.cred_ids
      ? readIds(config.cred_ids, config, connection)
      : readSelection(config, connection));
    const present = found.flatMap(([name, version]) => (version ? [{ name, version }] : []));
    if (config.cred_ids) requireOneVersionOfEach(present);
    for (const { version } of present) requireNormalised(version.name, toDynamic(version.value.reveal()));
    const delivered = (version: SecretVersion) => (config.as_documents ? documentOf(version) : version.value.reveal());
    return { values: toDynamic(Object.fromEntries(present.map(({ name, version }) => [name, delivered(version)]))) };
  },
});
