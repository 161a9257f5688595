import * as v from "valibot";
import { givenValue } from "../../secrets/canonical.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { isSameCertificate } from "../../secrets/inspection.js";
import type { Authorities } from "../abilities.js";
import type { CredhubClient } from "./client.js";
import { absentOrForbidden, blamingSigner } from "./failures.js";
import { fetchVersions, nameKey, secretSubject } from "./reads.js";
import { asReplyBody, toVersion, versionReply } from "./versions.js";

const route = "/api/v1/certificates";
const summaryReply = v.object({
  certificates: v.array(
    v.object({
      id: v.string(),
      name: v.string(),
      signed_by: v.nullish(v.string(), ""),
      signs: v.nullish(v.array(v.string()), []),
    }),
  ),
});

const signerIn = ({ name, signed_by }: { name: string; signed_by: string }) =>
  signed_by && nameKey(signed_by) !== nameKey(name) ? signed_by : undefined;

async function fetchSummaries(client: CredhubClient, subject: string, query?: Record<string, string>) {
  return (await client.json(summaryReply, { path: route, query, listsMany: true, subject })).certificates;
}

async function fetchSummary(client: CredhubClient, name: string) {
  return (await fetchSummaries(client, secretSubject(name), { name: withLeadingSlash(name) }))[0];
}

/** This request is about one certificate alone, whereas `list` fetches them all. */
export async function fetchSigner(client: CredhubClient, name: string): Promise<string | undefined> {
  const summary = await fetchSummary(client, name);
  return summary && signerIn(summary);
}

/** A certificate's routes take the credential's own id, which is not a version's. */
export async function certificateRoute(client: CredhubClient, name: string): Promise<string> {
  const summary = await fetchSummary(client, name);
  if (!summary) throw absentOrForbidden(secretSubject(name));
  return `${route}/${encodeURIComponent(summary.id)}`;
}

export function credhubAuthorities(client: CredhubClient): Authorities {
  const routeOf = (name: string) => certificateRoute(client, name);

  return {
    nameKey,

    // The `signs` of this listing is not used: it leaves out what we may not read, and other spellings of the CA.
    async list() {
      const summaries = await fetchSummaries(client, "The list of certificates");
      return summaries.map((entry) => ({ name: entry.name, signer: signerIn(entry) }));
    },

    async linksOf(name) {
      const entry = await fetchSummary(client, name);
      const signs = entry?.signs.filter((child) => nameKey(child) !== nameKey(name)) ?? [];
      return { signer: entry && signerIn(entry), signs };
    },

    versions: async (name) =>
      (await fetchVersions(client, name, {})).map((version) => ({
        ...toVersion(version),
        transitional: version.transitional,
        isMarkedAsCa: version.certificate_authority,
      })),

    async stage(name, credential) {
      await client.json(versionReply, {
        method: "POST",
        path: `${await routeOf(name)}/versions`,
        body: { value: givenValue(credential), transitional: true },
        subject: secretSubject(name),
        async readBack() {
          const [newest] = await fetchVersions(client, name, { versions: "1" });
          return newest.transitional && isSameCertificate(toVersion(newest), credential)
            ? asReplyBody(newest)
            : undefined;
        },
      });
    },

    async reissue(name, { staged, metadata }) {
      const newest = async () => (await fetchVersions(client, name, { versions: "1" }))[0];
      const before = await newest();
      const writing = client.json(versionReply, {
        method: "POST",
        path: `${await routeOf(name)}/regenerate`,
        body: {
          set_as_transitional: staged,
          allow_transitional_parent_to_sign: staged,
          ...(metadata ? { metadata } : {}),
        },
        subject: secretSubject(name),
        async readBack() {
          const after = await newest();
          return after.id === before.id ? undefined : asReplyBody(after);
        },
      });
      await blamingSigner(name, () => fetchSigner(client, name), writing);
    },

    async markTransitional(name, version) {
      await client.send({
        method: "PUT",
        path: `${await routeOf(name)}/update_transitional_version`,
        body: { version },
        subject: secretSubject(name),
        async readBack() {
          const flagged = (await fetchVersions(client, name, { current: "true" })).find((found) => found.transitional);
          return (flagged?.id ?? null) === version ? [] : undefined;
        },
      });
    },
  };
}
