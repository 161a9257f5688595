import { operations, PermissionTable, validGrant } from "../../../src/dev-server/auth/permissions.js";
import { CredentialTable } from "../../../src/dev-server/credentials/table.js";
import { createListener } from "../../../src/dev-server/dispatch.js";
import { withLeadingSlash } from "../../../src/secrets/credential.js";
import { Plaintext } from "../../../src/secrets/plaintext.js";

const [runner, administrator] = ["uaa-client:simulation", "uaa-client:administrator"];
const claims = Buffer.from('{"grant_type":"client_credentials","client_id":"simulation"}').toString("base64url");

/** This is the dev server without its socket and its UAA. With `grants`, a run may do only what they allow. */
export class MemoryCredhub {
  #views = new WeakMap();
  #listener;

  constructor(clock, { concatenateCas = true, grants } = {}) {
    this.credentials = new CredentialTable(clock.now);
    this.permissions = new PermissionTable(grants !== undefined);
    if (grants) this.permissions.add(validGrant({ actor: administrator, path: "/*", operations }));
    for (const grant of grants ?? []) this.permissions.add(validGrant({ actor: runner, ...grant }));
    this.#listener = createListener({
      credentials: this.credentials,
      permissions: this.permissions,
      uaa: { actor: (token) => token },
      management: { readOnly: false },
      concatenateCas,
      minimumDurationDays: 0,
    });
  }

  static variables = (address, token) => ({
    CREDHUB_SERVER: address,
    CREDHUB_CLIENT: "simulation",
    CREDHUB_SECRET: token,
  });

  /** The access token ends in the client's secret, so that later requests still say whose they are. */
  static login({ url, body }) {
    if (url.pathname === "/info") return { status: 200, body: { "auth-server": { url: url.origin } } };
    if (url.pathname !== "/oauth/token") return undefined;
    return { status: 200, body: { access_token: `e30.${claims}.${new URLSearchParams(body).get("client_secret")}` } };
  }

  nameKey = (name) => withLeadingSlash(name).toLowerCase();

  describe({ method, url, body }) {
    const [, , , topic, id, part] = url.pathname.split("/");
    const { credentials } = this;
    const owner = id && (credentials.withId(id) ?? credentials.version(id)?.credential);
    const named = url.searchParams.get("name") ?? url.searchParams.get("path") ?? JSON.parse(body ?? "{}").name;
    const name = owner?.name ?? named;
    if (method === "GET") return { method: id || url.searchParams.has("name") ? "read" : "list", name };
    if (topic === "permissions") return { method: "setPermission", name };
    if (method === "DELETE") return { method: part ? "destroy" : "delete", name };
    return { method: part === "update_transitional_version" ? "setTransitional" : "write", name };
  }

  answer({ method, url, headers, body }, { isAdministrator }) {
    const request = {
      method,
      url: url.pathname + url.search,
      headers: { ...headers, authorization: `Bearer ${isAdministrator ? administrator : runner}` },
      [Symbol.iterator]: () => (body ? [Buffer.from(body)] : []).values(),
    };
    return new Promise((resolve) => {
      const response = { setHeader() {}, end: (text) => resolve({ status: response.statusCode, text }) };
      this.#listener(request, response);
    });
  }

  #view = (version) => {
    const { id, credential, type, value } = version;
    if (!this.#views.has(version)) {
      const given = type === "user" ? { username: value.username, password: value.password } : value;
      this.#views.set(version, { id, name: credential.name, data: value, type, value: new Plaintext(given) });
    }
    return this.#views.get(version);
  };

  names = () => this.credentials.all().map(({ name }) => name);
  versions = () => this.credentials.all().flatMap((credential) => credential.newestFirst().map(this.#view));
  readable = this.versions;

  current(name) {
    const version = this.credentials.named(withLeadingSlash(name))?.active;
    return version && this.#view(version);
  }

  /** As with `credhub set`, the value becomes a new version with no metadata. It cannot be a certificate. */
  put(name, value, type = "json") {
    this.credentials.write(withLeadingSlash(name), { type, value });
  }

  /** As with `credhub delete`, nothing is left under the name. */
  erase(name) {
    const credential = this.credentials.named(withLeadingSlash(name));
    if (credential) this.credentials.delete(credential);
  }

  /** Versions come in the order in which they were written. */
  dump() {
    const versions = this.credentials.all().flatMap((credential) => credential.versions);
    return structuredClone(
      versions
        .sort((a, b) => a.sequence - b.sequence)
        .map((version) => {
          const { credential, sequence: _, ...stored } = version;
          return { name: credential.name, ...stored, transitional: credential.transitional === version };
        }),
    );
  }

  load(dump) {
    for (const { name, id, createdAt, metadata, transitional, ...content } of structuredClone(dump))
      this.credentials.write(name, content, { id, createdAt, metadata, transitional });
  }
}
