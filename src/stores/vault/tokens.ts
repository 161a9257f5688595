import * as v from "valibot";
import type { Reply } from "../../http/exchange.js";
import { backoff } from "../../http/retry.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import { parseReply } from "../replies.js";
import { renewalBackoff, renewalTime, Session, type Token, wasRefused } from "../session.js";
import type { Lifetime } from "../store.js";
import { type Api, type ApiCall, createApi } from "./api.js";
import { failure, isServerTrouble, recognisedPhrases } from "./failures.js";
import type { VaultLogin } from "./logins.js";
import { listMounts, versionedMounts } from "./mount-list.js";
import type { VaultSettings } from "./settings.js";

export interface VaultToken extends Token {
  renewable: boolean;
  lifeSeconds: number;
  /** The count is Infinity, unless the login said how many requests the token is good for. */
  usesLeft: number;
  /** A token has served once the server has accepted it for a request that counts as a use. */
  hasServed?: boolean;
  /** The server listed these KV version 2 mounts when the token was checked. */
  mounts?: string[];
  /** The time of the check is noted only for a token whose life has still to be looked up. */
  checkedAt?: number | undefined;
}

const authReply = v.object({
  auth: v.object({
    client_token: v.string(),
    lease_duration: v.number(),
    renewable: v.boolean(),
    num_uses: v.optional(v.number()),
  }),
});
const lookupReply = v.object({
  data: v.object({
    ttl: v.number(),
    expire_time: v.nullish(v.string()),
    renewable: v.optional(v.boolean(), false),
    display_name: v.optional(v.string(), ""),
    policies: v.nullish(v.array(v.string()), []),
    identity_policies: v.nullish(v.array(v.string()), []),
  }),
});

export const lookupSelf = { path: ["auth", "token", "lookup-self"] };

// A run that is over sooner never needs to know when its token expires.
const lookupDelayMilliseconds = 1000;

/** Asking about mounts needs no grant, and spends none of a token's uses. */
export const spendsUse = ({ path }: ApiCall) => !listMounts.path.every((segment, index) => path[index] === segment);

/**
 * A denial may refuse the token itself, or only what it asked for. OpenBao, and Vault before 1.17, word both the same
 * way, so a bare denial is followed by a request that every live token may make.
 */
export async function refusesToken(api: Api, reply: Reply, token: Plaintext<string>): Promise<boolean> {
  const isDenial = ({ status, body }: Reply) => status === 403 && body.includes("permission denied");
  if (reply.status === 403 && reply.body.includes("invalid token")) return true;
  return isDenial(reply) && isDenial(await api.send(listMounts, token));
}

/** A token without the default policy may not look itself up, yet can still read. */
export function parseLookup(reply: Reply, address: string) {
  if (reply.status === 403) return undefined;
  if (reply.status >= 300) throw failure(reply, quoted(lookupSelf.path.join("/")), '"read"', address);
  return parseReply(lookupReply, reply, address).data;
}

const inNamespace = (namespace: string | undefined) =>
  namespace ? `in the namespace ${quoted(namespace)}` : "in the root namespace";

function loginRefusal(reply: Reply, login: VaultLogin & { path: string[] }, settings: VaultSettings): StoreError {
  const { address, namespace, authNamespace, sources } = settings;
  const hasNamespaces = Boolean(namespace || authNamespace);
  const where = quoted(login.path.join("/")) + (hasNamespaces ? ` ${inNamespace(authNamespace)}` : "");
  const sentences = [
    `Vault at ${address} refused the ${login.method} login at ${where} (${recognisedPhrases(reply)}).`,
    `Check ${login.check}, and that the method is mounted there.`,
    hasNamespaces &&
      `If it is in another namespace, set ${sources.variableName("AUTH_NAMESPACE")} or vault.auth_namespace, ` +
        'to "/" for the root.',
    reply.status === 403 && "Vault also denies an identity that it has locked out after failed logins.",
  ];
  return new StoreError("login", sentences.filter(Boolean).join(" "));
}

/** Logs in, and keeps the token alive. `api` reaches the secrets' namespace, and `authApi` the login's. */
export function vaultSession(
  api: Api,
  login: VaultLogin,
  settings: VaultSettings,
  lifetime: Lifetime,
): { session: Session<VaultToken>; authApi: Api; close(): void } {
  const { address, namespace, authNamespace } = settings;
  const openAuthApi = () => createApi({ ...settings, namespace: authNamespace }, lifetime);
  const authApi = authNamespace === namespace ? api : openAuthApi();
  let renewalApi: Api | undefined;
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;
  const tokenOf = (
    value: Plaintext<string>,
    lifeSeconds: number,
    renewable: boolean,
    usesLeft = Number.POSITIVE_INFINITY,
  ): VaultToken => ({
    value,
    usesLeft,
    renewable,
    lifeSeconds,
    renewAt: renewalTime(lifeSeconds),
  });

  /** Returns undefined if Vault refuses, and throws if it could not say. */
  async function renew(token: VaultToken): Promise<VaultToken | undefined> {
    const { value } = token;
    const path = ["auth", "token", "renew-self"];
    // A transport remembers an outage for longer than the token may have left, so each renewal gets a new one.
    renewalApi = openAuthApi();
    const reply = await renewalApi.send({ method: "POST", path, body: {} }, value).finally(renewalApi.close);
    if (isServerTrouble(reply)) throw failure(reply, quoted(path.join("/")), "", address);
    token.usesLeft--;
    if (reply.status >= 300) return undefined;
    const { lease_duration, renewable } = parseReply(authReply, reply, address).auth;
    return lease_duration > 0 ? tokenOf(value, lease_duration, renewable, token.usesLeft) : undefined;
  }

  function lookedUp(value: Plaintext<string>, reply: Reply, secondsAgo = 0): VaultToken {
    const found = parseLookup(reply, address);
    // The time left is rounded down to whole seconds, and zero also means "never expires".
    const lifeSeconds = found?.renewable && found.expire_time ? Math.max(found.ttl, 0.2) + secondsAgo : 0;
    const token = tokenOf(value, lifeSeconds, found?.renewable ?? false);
    return { ...token, renewAt: token.renewAt - secondsAgo * 1000 };
  }

  /** The list of mounts proves a token good, and also spares the first read the question of which mount it is in. */
  async function checkGiven(value: Plaintext<string>, source: string): Promise<VaultToken> {
    const listed = await api.send(listMounts, value);
    const mounts = versionedMounts(listed);
    if (mounts) return { ...tokenOf(value, 0, false), mounts, checkedAt: Date.now() };
    if (isServerTrouble(listed)) throw failure(listed, quoted(listMounts.path.join("/")), "", address);
    // A gateway may withhold the list from a good token.
    const reply = await authApi.send(lookupSelf, value);
    if (!(await refusesToken(api, reply, value))) return lookedUp(value, reply);
    throw new StoreError(
      "login",
      `Vault at ${address} does not know the token from ${source}${namespace ? ` ${inNamespace(namespace)}` : ""}, or it has expired, been revoked or used up. Get a new one, or use a login method that can log in again.`,
    );
  }

  async function logIn(): Promise<VaultToken> {
    if (login.method === "token") return checkGiven(await login.token(), login.check);
    const reply = await authApi.send({ method: "POST", path: login.path, body: (await login.body()).reveal() });
    if (isServerTrouble(reply)) throw failure(reply, quoted(login.path.join("/")), "", address);
    if (reply.status >= 300) throw loginRefusal(reply, login, settings);
    const { client_token, lease_duration, renewable, num_uses } = parseReply(authReply, reply, address).auth;
    if (!client_token)
      throw new StoreError("login", 'This login needs a second factor. Run "vault login", and use its token.');
    return tokenOf(new Plaintext(client_token), lease_duration, renewable, num_uses || undefined);
  }

  async function obtain(previous: VaultToken | undefined): Promise<VaultToken> {
    if (!previous || wasRefused(previous)) return logIn();
    const renewed = previous.renewable ? await renew(previous) : undefined;
    // A renewal that is cut short means that the token is near its maximum life.
    if (renewed && renewed.lifeSeconds > previous.lifeSeconds / 2) return renewed;
    const untilRefused = tokenOf(previous.value, 0, false, previous.usesLeft);
    if (login.method === "token") return untilRefused;
    // A single-use secret ID cannot log in twice, but its token still has time left.
    return logIn().catch(() => untilRefused);
  }

  function after(milliseconds: number, work: () => Promise<unknown>): void {
    clearTimeout(timer);
    // A failure shows at the next request.
    if (milliseconds < 2 ** 31 && !isClosed) timer = setTimeout(() => work().catch(() => {}), milliseconds).unref();
  }

  /** Without a timer, a token would lapse while the host is busy with other providers. */
  function schedule(token: VaultToken): void {
    if (token.checkedAt === undefined) after(token.renewAt - Date.now() + 5, () => session.token());
    else learnLifeLater(token, token.checkedAt);
  }

  /** No request waits for this look-up. The renewal is due when it would have been, had the look-up come first. */
  function learnLifeLater(token: VaultToken, checkedAt: number, failures = 0): void {
    after(failures > 0 ? backoff(failures, renewalBackoff) : lookupDelayMilliseconds, async () => {
      const learnt = await authApi
        .send(lookupSelf, token.value)
        .then((reply) => lookedUp(token.value, reply, (Date.now() - checkedAt) / 1000))
        .catch(() => undefined);
      if (wasRefused(token)) return;
      if (learnt) schedule(Object.assign(token, learnt, { checkedAt: undefined }));
      else learnLifeLater(token, checkedAt, failures + 1);
    });
  }

  const session: Session<VaultToken> = new Session(obtain, schedule);
  return {
    session,
    authApi,
    close() {
      isClosed = true;
      clearTimeout(timer);
      renewalApi?.close();
      if (authApi !== api) authApi.close();
    },
  };
}
