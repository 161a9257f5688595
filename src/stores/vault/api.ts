import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import createClient from "node-vault";
import type { Reply } from "../../http/exchange.js";
import { type Request, Transport } from "../../http/transport.js";
import { type Json, stringifyJson } from "../../secrets/json.js";
import type { Plaintext } from "../../secrets/plaintext.js";
import { StoreError } from "../errors.js";
import { connectionError, maxSecretReplyBytes } from "../replies.js";
import type { Lifetime } from "../store.js";
import { isPermanent } from "./failures.js";
import { furthestIndex } from "./own-writes.js";
import { Pacer } from "./pacing.js";
import type { VaultSettings } from "./settings.js";

export interface ApiCall {
  method?: string;
  /** The path starts below `/v1`. Each segment is escaped, so a name can neither climb nor start a query. */
  path: string[];
  query?: Record<string, string>;
  body?: Json;
  /** A reply that holds a single secret has a lower size limit than any other. */
  readsSecret?: boolean;
  /** Messages tell the user to grant this capability on the path. It is needed only where the method does not tell. */
  capability?: string;
  beforeRepeat?: Request["beforeRepeat"];
}

export interface Api {
  send(call: ApiCall, token?: Plaintext<string>): Promise<Reply>;
  /** A pause fails at once when the store is closed or the run is interrupted. */
  pause(milliseconds: number): Promise<void>;
  isMultiplexed(): boolean;
  close(): void;
}

const settingNames = {
  product: "Vault",
  address: "vault.address or VAULT_ADDR",
  authorities: "vault.ca_cert or VAULT_CACERT",
  timeout: "timeout or VAULT_CLIENT_TIMEOUT",
};

const noticeGapMilliseconds = 30_000;

// node-vault would check each call's path and method against a JSON Schema, but ApiCall's type already does that. The
// stand-in is a function only because node-vault's types ask for one.
const trustingTypes = Object.assign(() => {}, { validate: () => true });

/**
 * node-vault runs over our transport, because its own cannot abort, drops some keys, and puts the token in network
 * errors.
 */
export function createApi(
  { address, namespace, tls, proxy, timeoutMilliseconds, rateLimit }: VaultSettings,
  lifetime: Lifetime,
): Api {
  const transport = new Transport({ tls, proxy, timeoutMilliseconds, offersHttp2: true, ...lifetime });
  const closing = new AbortController();
  const signal = AbortSignal.any([lifetime.signal, closing.signal]);
  setMaxListeners(0, signal);
  const pause = (milliseconds: number) =>
    sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());

  let index: string | undefined;
  let nextNotice = 0;
  const pacer = new Pacer({
    limit: rateLimit,
    pause,
    onRefusal() {
      if (performance.now() < nextNotice) return;
      nextNotice = performance.now() + noticeGapMilliseconds;
      lifetime.notify?.(
        "Waiting for Vault's rate limit",
        `Vault at ${address} answered "too many requests", so requests wait and then go more slowly. To stay within its quota, set VAULT_RATE_LIMIT to the requests allowed each second.`,
      );
    },
  });

  async function relay({
    uri,
    method,
    headers,
    call,
  }: {
    uri: string;
    method: string;
    headers: Record<string, string>;
    call: ApiCall;
  }) {
    const body = call.body === undefined ? undefined : stringifyJson(call.body);
    const { beforeRepeat } = call;
    const reply = await pacer.send(() =>
      transport.send({
        method,
        url: new URL(uri),
        headers: { ...headers, ...(index ? { "x-vault-index": index } : {}) },
        body,
        beforeRepeat,
        // The pacer repeats a 429, since a quota can outlast the deadline of one request.
        isFinal: (reply) => reply.status === 429 || isPermanent(reply),
        followsStandby: true,
        maxReplyBytes: call.readsSecret ? maxSecretReplyBytes : undefined,
      }),
    );
    index = furthestIndex(index, reply);
    // node-vault is told that every reply is a success. It would otherwise drop an error's headers, and ignore errors
    // on any path that holds "sys/health".
    return { statusCode: 200, body: reply };
  }

  const client = createClient({
    endpoint: address,
    debug() {},
    commands: {},
    tv4: trustingTypes,
    "request-promise": { defaults: () => relay },
  });
  // node-vault fills these from variables that may be meant for another server.
  Object.assign(client, { token: "", namespace: "", pathPrefix: "" });

  return {
    async send(call, token) {
      if (call.path.some((segment) => /^\.{0,2}$/.test(segment))) {
        throw new StoreError("refused", 'A path in Vault cannot have an empty, "." or ".." segment. Correct the name.');
      }
      const query = call.query ? `?${new URLSearchParams(call.query)}` : "";
      const headers = {
        "content-type": "application/json",
        "x-vault-request": "true",
        ...(token ? { "x-vault-token": token.reveal() } : {}),
        ...(namespace ? { "x-vault-namespace": namespace } : {}),
      };
      const options = {
        method: call.method ?? "GET",
        path: `/${call.path.map(encodeURIComponent).join("/")}${query}`,
        headers,
        call,
      };
      return client.request(options).catch((error: unknown) => {
        throw connectionError(error, settingNames);
      });
    },
    pause,
    isMultiplexed: () => transport.isMultiplexed,
    close() {
      closing.abort();
      transport.close();
    },
  };
}
