import type * as v from "valibot";
import type { Reply } from "../../http/exchange.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import { parseReply } from "../replies.js";
import type { Identity, Lifetime } from "../store.js";
import { type Api, type ApiCall, createApi } from "./api.js";
import { failure, isUpgrading } from "./failures.js";
import { resolveLogin } from "./logins.js";
import { OwnWrites } from "./own-writes.js";
import type { VaultSettings } from "./settings.js";
import { lookupSelf, parseLookup, refusesToken, spendsUse, type VaultToken, vaultSession } from "./tokens.js";

const upgradePollMilliseconds = 200;

export class VaultClient {
  readonly address: string;
  readonly ownWrites: OwnWrites;
  readonly #timeoutMilliseconds: number;
  readonly #method: string;
  readonly #api: Api;
  readonly #tokens: ReturnType<typeof vaultSession>;

  constructor(settings: VaultSettings, lifetime: Lifetime) {
    const login = resolveLogin(settings, lifetime);
    this.address = settings.address;
    this.#method = login.method;
    this.#api = createApi(settings, lifetime);
    this.#timeoutMilliseconds = settings.timeoutMilliseconds;
    this.ownWrites = new OwnWrites(settings.timeoutMilliseconds, this.#api.pause);
    this.#tokens = vaultSession(this.#api, login, settings, lifetime);
  }

  async connect(): Promise<void> {
    await this.#tokens.session.token();
  }

  /** The list has only the KV version 2 mounts that the login has told of. Others may exist. */
  async listedMounts(): Promise<string[]> {
    return (await this.#tokens.session.token()).mounts ?? [];
  }

  async identity(): Promise<Identity> {
    const found = parseLookup(await this.send(lookupSelf), this.address);
    const policies = [...new Set([...(found?.policies ?? []), ...(found?.identity_policies ?? [])])].sort();
    return { address: this.address, method: this.#method, actor: found?.display_name ?? "", policies };
  }

  /** A refusal of the token is an error. Every other reply is returned, so the caller must `check` it. */
  async send(call: ApiCall): Promise<Reply> {
    for (let waited = 0; ; waited += upgradePollMilliseconds) {
      const reply = await this.#sendWithToken(call);
      if (!isUpgrading(reply) || waited >= this.#timeoutMilliseconds) return reply;
      await this.#api.pause(upgradePollMilliseconds);
    }
  }

  async #sendWithToken(call: ApiCall): Promise<Reply> {
    const { session } = this.#tokens;
    const refused: VaultToken[] = [];
    // A token that other requests have used up was a good one, so it does not count against the login.
    while (refused.filter(({ hasServed }) => !hasServed).length < 3) {
      const token = await session.token();
      if (spendsUse(call) && token.usesLeft-- <= 0) {
        session.expire(token);
        continue;
      }
      const reply = await (call === lookupSelf ? this.#tokens.authApi : this.#api).send(call, token.value);
      if (!(await refusesToken(this.#api, reply, token.value))) {
        token.hasServed ||= spendsUse(call);
        return reply;
      }
      session.expire(token);
      refused.push(token);
    }
    throw new StoreError(
      "login",
      `Vault at ${this.address} refuses each token that it has just issued. Check the role's TTL, number of uses and bound addresses.`,
    );
  }

  /** Any reply but a success is thrown as a StoreError. */
  check(reply: Reply, { method = "GET", path, query, capability }: ApiCall): Reply {
    if (reply.status < 300) return reply;
    const byMethod = query?.list
      ? '"list"'
      : ({ GET: '"read"', DELETE: '"delete"' }[method] ?? '"create" and "update"');
    throw failure(reply, quoted(path.join("/")), capability ?? byMethod, this.address);
  }

  async expect(call: ApiCall): Promise<Reply> {
    return this.check(await this.send(call), call);
  }

  parse<S extends v.GenericSchema>(schema: S, reply: Reply): v.InferOutput<S> {
    return parseReply(schema, reply, this.address);
  }

  isMultiplexed(): boolean {
    return this.#api.isMultiplexed();
  }

  close(): void {
    this.#tokens.close();
    this.#api.close();
  }
}
