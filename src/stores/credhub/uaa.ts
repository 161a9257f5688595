import * as v from "valibot";
import type { Reply } from "../../http/exchange.js";
import type { Request } from "../../http/transport.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import { knownPhrases, parseReply } from "../replies.js";
import { renewalTime, Session, type Token } from "../session.js";
import { cliClient, type UaaLogin } from "./settings.js";

export interface UaaToken extends Token {
  refresh: Plaintext<string> | undefined;
}

const infoReply = v.object({ "auth-server": v.object({ url: v.pipe(v.string(), v.url()) }) });
const tokenReply = v.object({
  access_token: v.pipe(v.string(), v.nonEmpty()),
  refresh_token: v.nullish(v.string()),
  expires_in: v.optional(v.number()),
});
const claimsSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ grant_type: v.string(), client_id: v.string(), user_id: v.optional(v.string()) }),
);
const phrases = ["invalid_client", "invalid_grant", "invalid_token", "unauthorized", "Bad credentials"];

/** UAA gives several causes one error code, so they are told apart by these fragments of its texts. */
const causes: [fragment: string, cause: (client: string) => string][] = [
  ["has been locked", () => "The account is locked after too many failed logins. Wait, or have it unlocked in UAA."],
  ["password change required", () => "The password must be changed. Change it in UAA."],
  ["Account not verified", () => "The account is not verified. Verify it in UAA."],
  [
    "Unauthorized grant type",
    (client) => `The client ${client} may not log in this way. Add the grant to its authorized_grant_types in UAA.`,
  ],
  [
    "invalid_scope",
    (client) =>
      "The credentials are right, but a scope is missing. " +
      `In UAA, give both this identity and the client ${client} credhub.read and credhub.write.`,
  ],
];

function refusalOf(reply: Reply, login: Exclude<UaaLogin, { method: "saved_login" }>): string {
  const client = quoted(login.client.id);
  const who = login.method === "password" ? `user ${quoted(login.username)}` : `client ${client}`;
  const [, cause] = causes.find(([fragment]) => reply.body.includes(fragment)) ?? [];
  if (cause) return `refused the ${login.method} grant of ${who}. ${cause(client)}`;
  // UAA words a wrong password and a wrong client secret alike.
  const hasOwnClient = login.method === "password" && login.client.id !== cliClient.id;
  const check = hasOwnClient ? `${login.sources}, and the secret of the client ${client}` : login.sources;
  return `refused the credentials of ${who} (${knownPhrases(reply, phrases)}). Check ${check}.`;
}

/** CredHub has no route that reports the actor, so it is derived from the token in the way that CredHub derives it. */
export function actorOf(token: Token): string {
  const payload = Buffer.from(token.value.reveal().split(".")[1] ?? "", "base64url").toString();
  const claims = v.safeParse(claimsSchema, payload);
  if (!claims.success)
    throw new StoreError("bad_reply", "UAA issued a token that is no JWT. Configure the client for JWT tokens.");
  const { grant_type, client_id, user_id } = claims.output;
  return grant_type === "client_credentials" ? `uaa-client:${client_id}` : `uaa-user:${user_id}`;
}

export function uaaSession(
  origin: string,
  login: UaaLogin,
  { toCredhub, toUaa }: Record<"toCredhub" | "toUaa", (request: Request) => Promise<Reply>>,
): Session<UaaToken> {
  let tokenUrl: URL | undefined;

  async function discover(): Promise<URL> {
    const reply = await toCredhub({ method: "GET", url: new URL("/info", origin) });
    if (reply.status >= 500) throw unavailable(`CredHub at ${origin}`, reply);
    const url = new URL(`${parseReply(infoReply, reply, origin)["auth-server"].url.replace(/\/$/, "")}/oauth/token`);
    if (url.protocol === "https:") return url;
    throw new StoreError(
      "login",
      `CredHub names ${url.origin} as its UAA. ` +
        "Credentials are only sent over https: correct the server's configuration.",
    );
  }

  async function grant(fields: Record<string, string>): Promise<UaaToken | { refusal: Reply }> {
    tokenUrl ??= await discover();
    const client = { client_id: login.client.id, client_secret: login.client.secret.reveal() };
    const reply = await toUaa({
      method: "POST",
      url: tokenUrl,
      headers: { "content-type": "application/x-www-form-urlencoded", accept: "application/json" },
      body: new URLSearchParams({ ...fields, ...client, response_type: "token" }).toString(),
    });
    if ([400, 401, 403].includes(reply.status)) return { refusal: reply };
    if (reply.status >= 300) throw unavailable(`UAA at ${tokenUrl.origin}`, reply);
    const { access_token, refresh_token, expires_in } = parseReply(tokenReply, reply, tokenUrl.origin);
    return {
      value: new Plaintext(access_token),
      refresh: refresh_token ? new Plaintext(refresh_token) : undefined,
      renewAt: renewalTime(expires_in),
    };
  }

  return new Session<UaaToken>(async (previous) => {
    if (!previous && login.method === "saved_login") {
      return { value: login.accessToken, refresh: login.refreshToken, renewAt: renewalTime(undefined) };
    }
    if (previous?.refresh) {
      const refreshed = await grant({ grant_type: "refresh_token", refresh_token: previous.refresh.reveal() });
      if ("value" in refreshed) return { ...refreshed, refresh: refreshed.refresh ?? previous.refresh };
    }
    if (login.method === "saved_login") {
      throw new StoreError("login", `The credhub CLI's saved login for ${origin} has expired. Run "credhub login".`);
    }
    const user: Record<string, string> =
      login.method === "password" ? { username: login.username, password: login.password.reveal() } : {};
    const token = await grant({ grant_type: login.method, ...user });
    if ("value" in token) return token;
    throw new StoreError("login", `UAA at ${tokenUrl?.origin} ${refusalOf(token.refusal, login)}`);
  });
}

function unavailable(server: string, reply: Reply): StoreError {
  return new StoreError(
    "unavailable",
    `${server} is not serving logins (HTTP ${reply.status}). Check the server, then run again.`,
  );
}
