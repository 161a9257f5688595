import * as v from "valibot";
import { withLeadingSlash } from "../../secrets/credential.js";
import { quoted } from "../../secrets/text.js";
import { foreignVersion, orMissing, StoreError, tooFarBack } from "../errors.js";
import { ReplyTooLarge } from "../replies.js";
import type { Store } from "../store.js";
import type { CredhubClient } from "./client.js";
import { isUuid, toVersion, versionReply, versionsReply } from "./versions.js";

const findReply = v.object({ credentials: v.array(v.object({ name: v.string() })) });

export const nameKey = (name: string) => withLeadingSlash(name).toLowerCase();
export const secretSubject = (name: string) => `The secret ${quoted(withLeadingSlash(name))}`;

/** The server's order is the only true one: it sorts by milliseconds but shows whole seconds. */
export async function fetchVersions(client: CredhubClient, name: string, query: Record<string, string>) {
  const call = {
    path: "/api/v1/data",
    query: { name: withLeadingSlash(name), ...query },
    listsMany: !query.current,
    subject: secretSubject(name),
  };
  return (await client.json(versionsReply, call)).data;
}

function outOfReach(error: unknown): never {
  throw error instanceof ReplyTooLarge ? new StoreError("pruned", error.message) : error;
}

export function credhubReads(
  client: CredhubClient,
): Pick<Store, "read" | "readVersion" | "readBack" | "history" | "earlier" | "list" | "namesEndingIn"> {
  return {
    async read(name) {
      // Asking for `versions=1` would give a staged certificate, or on early servers an arbitrary version.
      const [active, transitional] = await fetchVersions(client, name, { current: "true" });
      return { ...toVersion(active), transitional: transitional && toVersion(transitional) };
    },

    async readVersion(id, name) {
      // The message does not quote the id, because what is wired into cred_id by mistake may be a secret.
      if (!isUuid(id))
        throw new StoreError(
          "refused",
          "A CredHub version id is a UUID. Use the id attribute of a data source or resource.",
        );
      const call = { path: `/api/v1/data/${id.toLowerCase()}`, subject: `The version ${quoted(id)}` };
      const version = toVersion(await client.json(versionReply, call));
      if (name !== undefined && nameKey(name) !== nameKey(version.name)) throw foreignVersion(version.name, name);
      return version;
    },

    async readBack(name, steps) {
      const versions = await fetchVersions(client, name, { versions: String(steps + 2) });
      // A staged version is ahead of the current one, so it is not counted.
      const current = Math.max(
        0,
        versions.findIndex(({ transitional }) => !transitional),
      );
      const version = versions[current + steps];
      if (version) return toVersion(version);
      throw tooFarBack(withLeadingSlash(name), versions.length - current - 1, steps);
    },

    async history(name, limit) {
      const versions = await fetchVersions(client, name, limit ? { versions: String(limit) } : {});
      const current = versions.find(({ transitional }) => !transitional);
      return versions.map((version) => ({
        id: version.id,
        name: version.name,
        createdAt: version.version_created_at,
        status: version.transitional ? "transitional" : version === current ? "current" : "previous",
        version: toVersion(version),
      }));
    },

    // CredHub can only send the newest so many versions, so each page repeats the one before it.
    async *earlier({ id, name }) {
      let last = id;
      for (let limit = 8; ; limit *= 8) {
        const page =
          (await orMissing(fetchVersions(client, name, { versions: String(limit) })).catch(outOfReach)) ?? [];
        const start = page.findIndex((version) => version.id === last);
        for (const version of start < 0 ? [] : page.slice(start + 1)) {
          last = version.id;
          yield toVersion(version);
        }
        if (page.length < limit) return;
      }
    },

    async namesEndingIn(ending) {
      const call = { path: "/api/v1/data", query: { "name-like": ending }, listsMany: true, subject: "A search" };
      const names = (await client.json(findReply, call)).credentials.map(({ name }) => name.toLowerCase());
      return new Set(names.filter((name) => name.endsWith(ending)));
    },

    async list(path) {
      const prefix = withLeadingSlash(path).replace(/\/?$/, "/");
      const call = {
        path: "/api/v1/data",
        query: { path: prefix },
        listsMany: true,
        subject: `The path ${quoted(prefix)}`,
      };
      const names = (await client.json(findReply, call)).credentials.map(({ name }) => name);
      // The server can list a name twice, and reads `%` as a wildcard.
      return [...new Set(names)].filter((name) => name.toLowerCase().startsWith(prefix.toLowerCase())).sort();
    },
  };
}
