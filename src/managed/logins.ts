import querystring from "node:querystring";
import type { Credential, SecretVersion } from "../secrets/credential.js";
import { passwordOf } from "../secrets/inspection.js";
import { Plaintext } from "../secrets/plaintext.js";
import { publicParts } from "../secrets/public-parts.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

// A system that holds one password for each login cannot change it without failing its clients. A user with two logins
// takes turns between them: each new password goes to the login that is not published.

export const usernameOf = (version: Credential | null | undefined) =>
  version ? publicParts(version).username : undefined;

export const idleLogin = (usernames: string[], published: string | undefined) =>
  usernames.find((username) => username !== published);

/** The id is a stored format. A login that has not had its first turn shares the password of the version with this id. */
export const sharedLoginId = (id: string, username: string) => `${id}@login@${encodeURIComponent(username)}`;

export function parseSharedLoginId(id: string): { id: string; username: string } | undefined {
  const [, base, username] = /^(.+)@login@((?:[\w.!~*'()-]|%[0-9A-F]{2})+)$/su.exec(id) ?? [];
  return base && username ? { id: base, username: querystring.unescape(username) } : undefined;
}

export function asLogin(version: SecretVersion, username: string): SecretVersion {
  return { ...version, value: new Plaintext({ username, password: passwordOf(version) }) };
}

/** A value may be staged only if no client that has the published one is turned away by it. */
export function requireTurn(
  name: string,
  usernames: string[],
  published: SecretVersion | null,
  value: Credential,
): void {
  const username = usernameOf(value) ?? "";
  const isPublished = published && username === usernameOf(published);
  if (usernames.includes(username) && (!isPublished || passwordOf(value) === passwordOf(published))) return;
  throw new UserError(
    isPublished
      ? `That would change the password of ${quoted(username)}, the published login of ${quoted(name)}, so nothing was written. ` +
          "Choose a version of the other login, or rotate."
      : `That version of ${quoted(name)} is for ${quoted(username)}, which is not one of its logins, so nothing was written.`,
  );
}

export function requireStagedLogins(name: string, usernames: string[] | undefined, isStaged: boolean): void {
  if (!usernames || isStaged) return;
  throw new UserError(`${quoted(name)} has two logins, so nothing was written: each new version must be staged.`);
}
