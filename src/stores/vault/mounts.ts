import * as v from "valibot";
import { withLeadingSlash } from "../../secrets/credential.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { hasCode, StoreError } from "../errors.js";
import { NoVersionsError } from "../unversioned.js";
import type { VaultClient } from "./client.js";
import { listMounts, mountSchema } from "./mount-list.js";

const mountReply = v.object({ data: v.object({ path: v.string(), ...mountSchema.entries }) });

/** A location is a name that is split after its mount, because the API puts `data` or `metadata` there. */
export interface Location {
  name: string;
  mount: string[];
  keepsVersions: boolean;
  /** A version 1 mount has no sections, so its secrets are at this path. */
  plainPath: string[];
  /** Asking for a section of a version 1 mount throws, so that nothing which needs versions can reach such a mount. */
  at(section: "data" | "metadata" | "delete" | "undelete" | "destroy"): string[];
}

export type Locate = (name: string) => Promise<Location>;

export const segmentsOf = (path: string) => path.replace(/^\/|\/$/g, "").split("/");

/** Spells a secret's name for a `vault kv` command that is safe to paste into a shell. */
export const cliPathOf = (name: string) => printable(shellWord(name.slice(1)));

export function nameFault(name: string): string | undefined {
  const segments = withLeadingSlash(name).split("/").slice(1);
  if (name.length > 1024) return "Names have at most 1024 characters.";
  if (/[\p{Cc}\p{Cs}]/u.test(name)) return "Names hold no control characters.";
  if (segments.length < 2) return "On Vault a name is /<mount>/<path>, such as /secret/app/db.";
  return segments.some((segment) => /^\.{0,2}$/.test(segment))
    ? 'No part of a name may be empty, "." or "..".'
    : undefined;
}

const contains = (mount: string[], segments: string[]) => mount.every((segment, index) => segments[index] === segment);

/**
 * Vault is asked about each mount once. Its version must be known, because a version 2 write to a version 1 mount would
 * succeed, and store the envelope as the secret.
 */
export function mountLocator(client: VaultClient): Record<"locate" | "locateToRead", Locate> {
  const known: string[][] = [];
  const unversioned = new Set<string[]>();
  const asking = new Map<string, Promise<string[]>>();

  async function discover(segments: string[]): Promise<string[]> {
    const name = quoted(`/${segments.join("/")}`);
    const call = { path: [...listMounts.path, ...segments] };
    const reply = await client.send(call);
    if (reply.status === 403) {
      throw new StoreError(
        "forbidden",
        `No mount holds ${name}, or this identity has no access to it: Vault answers both the same way. Start the name with the mount, as in /secret/app/db, and check the policy.`,
      );
    }
    const { path, type, options } = client.parse(mountReply, client.check(reply, call)).data;
    if (!["kv", "generic"].includes(type))
      throw new StoreError("unsupported", `${name} is under ${quoted(path)}, which is not a KV mount. Use a KV mount.`);
    const mount = segmentsOf(path);
    if (!contains(mount, segments))
      throw new StoreError(
        "refused",
        `${name} does not start with its mount, ${quoted(path)}. Give a namespace in the namespace setting, not in the name.`,
      );
    known.push(mount);
    if (options?.version !== "2") unversioned.add(mount);
    return mount;
  }

  async function mountOf(segments: string[]): Promise<string[]> {
    const [first = ""] = segments;
    const mount = known.find((candidate) => contains(candidate, segments));
    if (mount) return mount;
    const shared = asking.get(first);
    if (!shared) {
      const own = discover(segments).finally(() => asking.delete(first));
      asking.set(first, own);
      return own;
    }
    // The answer may be about a neighbouring mount, such as team/a beside team/b.
    await shared.catch((error: unknown) => {
      if (!hasCode(error, "forbidden", "unsupported", "refused")) throw error;
    });
    return known.find((candidate) => contains(candidate, segments)) ?? discover(segments);
  }

  async function locate(name: string): Promise<Location> {
    const mount = await mountOf(segmentsOf(name));
    return locationIn(mount, name, !unversioned.has(mount));
  }

  /**
   * Taking the mount from the login's list saves a request. The list may be older than a change to the mount in the same
   * apply, so a first write may not do that.
   */
  async function locateToRead(name: string): Promise<Location> {
    const path = withLeadingSlash(name).slice(1);
    const listed = (await client.listedMounts()).find((candidate) => path.startsWith(candidate));
    return listed ? locationIn(segmentsOf(listed), name, true) : locate(name);
  }

  return { locate, locateToRead };
}

function locationIn(mount: string[], name: string, keepsVersions: boolean): Location {
  const segments = segmentsOf(name);
  // A final slash marks a folder, which a mount can be.
  if (mount.length === segments.length && !name.endsWith("/")) {
    throw new StoreError("not_found", `${quoted(name)} is a mount, not a secret. Add the secret's path after it.`);
  }
  return {
    name: `/${segments.join("/")}`,
    mount,
    keepsVersions,
    plainPath: segments,

    at(section) {
      if (keepsVersions) return [...mount, section, ...segments.slice(mount.length)];
      throw new NoVersionsError(
        `${quoted(name)} is under ${quoted(mount.join("/"))}, which is KV version 1 and keeps no versions. ` +
          'It can only be read by name. Upgrade the mount with "vault kv enable-versioning".',
      );
    },
  };
}
