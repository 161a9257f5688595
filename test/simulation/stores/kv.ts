// This file imitates Vault's KV version 2 engine. test/simulation/vault.test.ts compares it with a real Vault.

const defaultMaxVersions = 10;
const metadataLimits = { keys: 64, keyBytes: 128, valueBytes: 512 };

export const refusal = (status, ...errors) => ({ status, body: { errors } });
export const answer = (data, status = 200) => ({ status, body: { data } });
const absent = refusal(404);
const nothingToPatch = answer(null, 404);
const done = { status: 204 };
const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** This is the JSON merge patch of RFC 7386. */
function merged(target, patch) {
  if (!isMap(patch)) return patch;
  const entries = new Map(Object.entries(isMap(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) entries.delete(key);
    else entries.set(key, merged(entries.get(key), value));
  }
  return Object.fromEntries(entries);
}

function subkeysOf(data, depth) {
  const below = (value) =>
    isMap(value) && depth !== 1 && Object.keys(value).length > 0 ? subkeysOf(value, depth - 1) : null;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, below(value)]));
}

function breaksLimits(customMetadata) {
  const entries = Object.entries(customMetadata ?? {}).filter(([, text]) => text !== null);
  const fits = (text, bytes) => text !== "" && Buffer.byteLength(text) <= bytes && !/\p{C}/u.test(text);
  return (
    entries.length > metadataLimits.keys ||
    entries.some(([key, text]) => !fits(key, metadataLimits.keyBytes) || !fits(`${text}`, metadataLimits.valueBytes))
  );
}

const lifeOf = ({ created_time, deletion_time, destroyed }) => ({ created_time, deletion_time, destroyed });
const describe = ({ custom_metadata, versions }, version) => ({
  ...lifeOf(versions[version]),
  custom_metadata,
  version,
});
export const isReadable = ({ deletion_time, destroyed }) => !destroyed && !deletion_time;

/** One mount. Versions never expire here, whatever `delete_version_after` says. */
export class KvEngine {
  config = { cas_required: false, delete_version_after: "0s", max_versions: 0 };
  /** A secret is kept by its path, as Vault's metadata with a `data` member in each version. */
  secrets = new Map();

  /** `now` gives Vault's form of the time. `onPrune` gets the path, the number and the version that a limit drops. */
  constructor(now, onPrune) {
    Object.assign(this, { now, onPrune });
  }

  /** The method is an HTTP method, or LIST. */
  handle(method, section, path, { query, body }) {
    const secret = this.secrets.get(path);
    switch (`${method === "PUT" ? "POST" : method} ${section}`) {
      case "GET config":
        return answer(this.config);
      case "POST config":
        Object.assign(this.config, body);
        return done;
      case "GET data":
        return this.#read(secret, query, "data", (data) => data);
      case "GET subkeys":
        return this.#read(secret, query, "subkeys", (data) => subkeysOf(data, Number(query.get("depth"))));
      case "POST data":
        return this.#write(path, body);
      case "PATCH data":
        return this.#patch(path, body);
      case "DELETE data":
        return this.#change(secret, "delete", [secret?.current_version]);
      case "POST delete":
      case "POST undelete":
      case "POST destroy":
        return this.#change(secret, section, body.versions);
      case "GET metadata":
        return secret ? answer({ ...secret, versions: this.#lives(secret) }) : absent;
      case "POST metadata":
        return this.#configure(path, body, body.custom_metadata);
      case "PATCH metadata":
        if (!secret) return nothingToPatch;
        return this.#configure(
          path,
          body,
          body.custom_metadata && merged(secret.custom_metadata, body.custom_metadata),
        );
      case "DELETE metadata":
        this.secrets.delete(path);
        return done;
      case "LIST metadata":
        return this.#list(path);
      default:
        return refusal(405, "unsupported operation");
    }
  }

  #lives({ versions }) {
    return Object.fromEntries(Object.entries(versions).map(([number, version]) => [number, lifeOf(version)]));
  }

  #secretAt(path) {
    if (!this.secrets.has(path)) {
      const time = this.now();
      this.secrets.set(path, {
        cas_required: false,
        created_time: time,
        current_version: 0,
        custom_metadata: null,
        delete_version_after: "0s",
        max_versions: 0,
        oldest_version: 0,
        updated_time: time,
        versions: {},
      });
    }
    return this.secrets.get(path);
  }

  #read(secret, query, member, show) {
    const number = Number(query.get("version")) || secret?.current_version;
    const version = secret?.versions[number];
    if (!version) return absent;
    const metadata = describe(secret, number);
    return isReadable(version)
      ? answer({ [member]: show(version.data), metadata })
      : answer({ [member]: null, metadata }, 404);
  }

  #refusalOfCas(secret, { cas } = {}) {
    if (cas !== undefined && cas !== (secret?.current_version ?? 0))
      return refusal(400, "check-and-set parameter did not match the current version");
    if (cas === undefined && (this.config.cas_required || secret?.cas_required))
      return refusal(400, "check-and-set parameter required for this call");
    return undefined;
  }

  #write(path, { data, options }) {
    if (!isMap(data)) return refusal(400, "no data provided");
    const refused = this.#refusalOfCas(this.secrets.get(path), options);
    if (refused) return refused;
    const secret = this.#secretAt(path);
    const number = ++secret.current_version;
    secret.updated_time = this.now();
    // Vault gives a map back with its keys sorted.
    const sorted = JSON.stringify(data, (_key, value) =>
      isMap(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value,
    );
    const life = { created_time: secret.updated_time, deletion_time: "", destroyed: false };
    secret.versions[number] = { ...life, data: JSON.parse(sorted) };

    // Of the secret's limit and the mount's, the higher one counts.
    const limit = Math.max(secret.max_versions, this.config.max_versions) || defaultMaxVersions;
    for (; number - secret.oldest_version >= limit; secret.oldest_version++) {
      const oldest = secret.oldest_version;
      if (secret.versions[oldest]) this.onPrune(path, oldest, secret.versions[oldest]);
      delete secret.versions[oldest];
    }
    return answer(describe(secret, number));
  }

  #patch(path, { data, options }) {
    const secret = this.secrets.get(path);
    if (!secret) return nothingToPatch;
    const refused = this.#refusalOfCas(secret, options);
    const current = secret.versions[secret.current_version];
    if (refused || !current) return refused ?? nothingToPatch;
    if (!isReadable(current)) return answer(describe(secret, secret.current_version), 404);
    return this.#write(path, { data: merged(current.data, data), options });
  }

  #change(secret, action, numbers) {
    if (!numbers?.length) return refusal(400, "No version number provided");
    for (const number of numbers) {
      const version = secret?.versions[number];
      if (!version || version.destroyed) continue;
      if (action === "destroy") Object.assign(version, { destroyed: true, data: null });
      // Each version gets a time of its own, also within one request.
      else
        version.deletion_time =
          action === "delete" ? version.deletion_time || this.now({ isSameRequest: number !== numbers[0] }) : "";
    }
    return done;
  }

  #configure(path, body, customMetadata) {
    const settings = ["max_versions", "cas_required", "delete_version_after"].filter((name) => name in body);
    if (settings.length === 0 && customMetadata === undefined) return done;
    // Vault checks only what was sent, so a patch can take a secret past the limit on keys.
    if (breaksLimits(body.custom_metadata)) return refusal(400, "custom_metadata validation failed");
    if (Object.values(customMetadata ?? {}).some((value) => typeof value === "object"))
      return refusal(400, 'Field validation failed: error converting input for field "custom_metadata"');
    const secret = this.#secretAt(path);
    for (const name of settings) secret[name] = body[name];
    if (customMetadata !== undefined) {
      const entries = Object.entries(customMetadata ?? {}).map(([key, value]) => [key, `${value}`]);
      secret.custom_metadata = entries.length > 0 ? Object.fromEntries(entries) : null;
    }
    return done;
  }

  #list(path) {
    const folder = path === "" ? "" : path.replace(/\/?$/, "/");
    const below = [...this.secrets.keys()].filter((key) => key.startsWith(folder));
    const keys = new Set(below.map((key) => key.slice(folder.length).replace(/\/.*/su, "/")));
    return keys.size > 0 ? answer({ keys: [...keys].sort() }) : absent;
  }
}
