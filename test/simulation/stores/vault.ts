import { withLeadingSlash } from "../../../src/secrets/credential.js";
import { fromData } from "../../../src/stores/vault/documents.js";
import { answer, isReadable, KvEngine, refusal } from "./kv.js";

const mount = { path: "secret/", type: "kv", options: { version: "2" } };
const mountsPath = "sys/internal/ui/mounts";
const denied = refusal(403, "1 error occurred:\n\t* permission denied\n\n");
const lagMilliseconds = 2000;

const logins = {
  [`/v1/${mountsPath}`]: answer({ secret: { [mount.path]: mount } }),
  "/v1/auth/token/lookup-self": answer({ ttl: 0, display_name: "simulation", policies: [] }),
};

const pathOf = (name) => withLeadingSlash(name).slice(mount.path.length + 1);

function parse({ method, url }) {
  const path = decodeURIComponent(url.pathname.slice("/v1/".length));
  const [, section, rest = ""] = /^secret\/([^/]*)(?:\/(.*))?$/su.exec(path) ?? [];
  return { method: url.searchParams.get("list") ? "LIST" : method, path, section, rest };
}

/** This is a Vault with one KV version 2 mount, "secret". `maxVersions` is the limit that an operator gave the mount. */
export class MemoryVault {
  /** A version lands here when the limit on versions drops it. */
  pruned = [];
  /** A run's token has these capabilities on these paths, where `+` and a final `*` match as in Vault. */
  policy = { "*": ["create", "read", "update", "patch", "delete", "list"] };
  #views = new WeakMap();
  #time = 0;
  #events = 0;

  constructor(clock, { maxVersions = 0 } = {}) {
    // Requests are a millisecond apart at least, as over a network. The lag keeps their times out of the future.
    const now = ({ isSameRequest = false } = {}) => {
      if (!isSameRequest) this.#time = Math.max(this.#time + 1, clock.now() - lagMilliseconds);
      return new Date(this.#time).toISOString().replace("Z", `${String(++this.#events).padStart(5, "0")}1Z`);
    };
    this.kv = new KvEngine(now, (...version) => this.pruned.push(this.#view(...version)));
    this.kv.config.max_versions = maxVersions;
  }

  static variables = (address, token) => ({ VAULT_ADDR: address, VAULT_TOKEN: token });
  static login = ({ url }) => logins[url.pathname];

  nameKey = withLeadingSlash;

  describe(request) {
    const { method, path, section, rest } = parse(request);
    if (!section) return { method: path.startsWith(mountsPath) ? "mount" : "capabilities" };
    if (section === "config") return { method: "config" };
    const name = `/${mount.path}${rest}`;
    if (method === "GET" || method === "LIST") return { method: method === "GET" ? "read" : "list", name };
    if (method === "DELETE") return { method: section === "metadata" ? "delete" : "softDelete", name };
    return { method: { data: "write", metadata: "setMetadata", delete: "softDelete" }[section] ?? section, name };
  }

  answer(request, { isAdministrator }) {
    const { status, body } = this.#route(request, isAdministrator);
    return { status, text: body && JSON.stringify(body) };
  }

  #route(request, isAdministrator) {
    const { method, path, section, rest } = parse(request);
    const body = JSON.parse(request.body ?? "{}");
    if (path.startsWith(mountsPath))
      return `${path}/`.startsWith(`${mountsPath}/${mount.path}`) ? answer(mount) : denied;
    if (path === "sys/capabilities-self")
      return answer(Object.fromEntries(body.paths.map((asked) => [asked, this.#capabilities(asked)])));
    if (!section) return refusal(404, `no handler for route "${path}". route entry not found.`);

    const isNew = ["data", "metadata"].includes(section) && !this.kv.secrets.has(rest);
    const byMethod = { GET: "read", LIST: "list", DELETE: "delete", PATCH: "patch" };
    const needed = byMethod[method] ?? (isNew ? "create" : "update");
    const checked = method === "LIST" ? path.replace(/\/?$/, "/") : path;
    if (!isAdministrator && !this.#capabilities(checked).includes(needed)) return denied;
    if (method === "PATCH" && request.headers["content-type"] !== "application/merge-patch+json")
      return refusal(415, "PATCH requires Content-Type of application/merge-patch+json");
    return this.kv.handle(method, section, rest, { query: request.url.searchParams, body });
  }

  /** Of the rules that match, the one whose first wildcard comes last counts. */
  #capabilities(path) {
    const matches = (rule) => {
      const escaped = rule.replace(/[^\w/+*-]/g, "\\$&");
      return rule === "*" || new RegExp(`^${escaped.replaceAll("+", "[^/]+").replace(/\*$/, ".*")}$`).test(path);
    };
    const exactness = (rule) => (/[+*]/.test(rule) ? rule.search(/[+*]/) : Number.MAX_SAFE_INTEGER);
    const [rule] = Object.keys(this.policy)
      .filter(matches)
      .sort((a, b) => exactness(b) - exactness(a) || b.length - a.length);
    return !rule || this.policy[rule].includes("deny") ? ["deny"] : this.policy[rule].toSorted();
  }

  #view(path, number, version) {
    if (!this.#views.has(version)) {
      const name = `/${mount.path}${path}`;
      const { data, created_time } = version;
      this.#views.set(version, { id: `${name}@${number}@${created_time}`, name, data, ...fromData(data ?? {}) });
    }
    return this.#views.get(version);
  }

  #versionsThat(isWanted) {
    return [...this.kv.secrets].flatMap(([path, { versions }]) =>
      Object.keys(versions)
        .filter((number) => isWanted(versions[number]))
        .map((number) => this.#view(path, number, versions[number]))
        .reverse(),
    );
  }

  names = () => [...this.kv.secrets.keys()].map((path) => `/${mount.path}${path}`);
  versions = () => this.#versionsThat(({ destroyed }) => !destroyed);
  readable = () => this.#versionsThat(isReadable);

  current(name) {
    const { versions, current_version } = this.kv.secrets.get(pathOf(name)) ?? {};
    const version = versions?.[current_version];
    return version && isReadable(version) ? this.#view(pathOf(name), current_version, version) : undefined;
  }

  /** As with `vault kv put`, the data becomes a new version. */
  put(name, data) {
    this.kv.handle("POST", "data", pathOf(name), { body: { data } });
  }

  /** As with `vault kv delete`, the newest version becomes unreadable. */
  softDelete(name) {
    this.kv.handle("DELETE", "data", pathOf(name), {});
  }

  /** As with `vault kv metadata delete`, nothing is left under the name. */
  erase(name) {
    this.kv.secrets.delete(pathOf(name));
  }

  /** As with `vault kv metadata put -custom-metadata`, the given keys replace all that the secret had. */
  putMetadata(name, custom_metadata) {
    this.kv.handle("POST", "metadata", pathOf(name), { body: { custom_metadata } });
  }

  dump() {
    return structuredClone({ config: this.kv.config, secrets: Object.fromEntries(this.kv.secrets) });
  }

  load(dump) {
    const { config, secrets } = structuredClone(dump);
    Object.assign(this.kv, { config, secrets: new Map(Object.entries(secrets)) });
    for (const { versions } of this.kv.secrets.values()) {
      for (const { created_time, deletion_time } of Object.values(versions))
        this.#time = Math.max(this.#time, Date.parse(deletion_time || created_time));
    }
  }
}
