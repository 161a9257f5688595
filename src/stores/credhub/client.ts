import type * as v from "valibot";
import type { Reply } from "../../http/exchange.js";
import { landedReply, type Request, Transport } from "../../http/transport.js";
import { type Json, stringifyJson } from "../../secrets/json.js";
import { parseCertificates } from "../../secrets/public-parts.js";
import { connectionError, maxSecretReplyBytes, parseReply } from "../replies.js";
import type { Session } from "../session.js";
import type { Identity, Lifetime } from "../store.js";
import { failure } from "./failures.js";
import type { CredhubSettings } from "./settings.js";
import { actorOf, type UaaToken, uaaSession } from "./uaa.js";

export interface ApiCall {
  method?: string;
  path: string;
  query?: Record<string, string> | undefined;
  body?: Json;
  /** A reply that can list many names or versions has a higher size limit than one that holds a single secret. */
  listsMany?: boolean;
  /** Messages name the call by its subject, such as `The secret "/a"`. */
  subject: string;
  /**
   * A write that must land only once is read back before it is repeated. If it has landed, the result is the body that
   * its reply would have had. Undefined lets it be sent again.
   */
  readBack?: () => Promise<Json | undefined>;
}

const settingNames = {
  product: "CredHub",
  address: "credhub_server or CREDHUB_SERVER",
  authorities: "ca_cert or CREDHUB_CA_CERT",
  timeout: "timeout or CREDHUB_HTTP_TIMEOUT",
};

const uaaSettingNames = { ...settingNames, product: "UAA", address: "the UAA address in CredHub's own configuration" };

export class CredhubClient {
  readonly #settings: CredhubSettings;
  readonly #transport: Transport;
  readonly #session: Session<UaaToken> | undefined;

  constructor(settings: CredhubSettings, lifetime: Lifetime) {
    const { origin, login, tls, variables, timeoutMilliseconds } = settings;
    const proxy = { named: settings.proxy, variables };
    const client = login.method === "mutual_tls" ? login.certificate.reveal() : undefined;
    this.#settings = settings;
    this.#transport = new Transport({ tls: { ...tls, client }, proxy, timeoutMilliseconds, ...lifetime });
    this.#session =
      login.method === "mutual_tls"
        ? undefined
        : uaaSession(origin, login, {
            toCredhub: (request) => this.#send(request),
            toUaa: (request) => this.#send(request, uaaSettingNames),
          });
  }

  async connect(): Promise<void> {
    const { method } = this.#settings.login;
    // A grant proves an identity. A certificate or a saved token is only proven by using it.
    if (method === "mutual_tls" || method === "saved_login") await this.#useLogin();
    else await this.#session?.token();
  }

  async identity(): Promise<Identity> {
    const { origin, login } = this.#settings;
    // UAA also grants tokens that CredHub refuses: one that lacks a scope, or one from another issuer.
    await this.#useLogin();
    const token = await this.#session?.token();
    const subject = login.method === "mutual_tls" ? parseCertificates(login.certificate.reveal().cert)[0]?.subject : "";
    const actor = token ? actorOf(token) : `mtls-app:${/OU=app:([0-9a-f-]+)/.exec(subject ?? "")?.[1]}`;
    return { address: origin, method: login.method, actor, policies: [] };
  }

  async json<S extends v.GenericSchema>(schema: S, call: ApiCall): Promise<v.InferOutput<S>> {
    return parseReply(schema, await this.send(call), this.#settings.origin);
  }

  /** Any reply but a success is thrown as a StoreError. */
  async send({ method = "GET", path, query, body, listsMany, subject, readBack }: ApiCall): Promise<Reply> {
    const { origin } = this.#settings;
    const request: Request = {
      method,
      url: new URL(query ? `${path}?${new URLSearchParams(query)}` : path, origin),
      body: body === undefined ? undefined : stringifyJson(body),
      maxReplyBytes: listsMany ? undefined : maxSecretReplyBytes,
      isFinal: (reply) => reply.body.includes("read only mode"),
      // CredHub runs writes one at a time and has no check-and-set, so a copy of a queued write would land too.
      actsEachTime: readBack !== undefined,
      async beforeRepeat() {
        const landed = await readBack?.();
        return landed === undefined ? undefined : landedReply(stringifyJson(landed));
      },
    };

    for (let renewals = 0; ; renewals++) {
      const token = await this.#session?.token();
      const authorization = token ? { authorization: `Bearer ${token.value.reveal()}` } : undefined;
      const reply = await this.#send({ ...request, headers: { "content-type": "application/json", ...authorization } });
      if (reply.status < 300) return reply;
      if (reply.status !== 401 || !token || renewals === 2) throw failure(reply, subject, origin);
      this.#session?.expire(token);
    }
  }

  close(): void {
    this.#transport.close();
  }

  async #useLogin(): Promise<void> {
    await this.send({ path: "/version", subject: "The server's version" });
  }

  #send(request: Request, names = settingNames): Promise<Reply> {
    return this.#transport.send(request).catch((error: unknown) => {
      throw connectionError(error, names);
    });
  }
}
