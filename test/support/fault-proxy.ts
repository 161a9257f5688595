import { once } from "node:events";
import { request as plainRequest } from "node:http";
import { createServer, request as tlsRequest } from "node:https";
import { buffer } from "node:stream/consumers";
import { generate } from "../../src/secrets/generators/generate.js";

let issuing;

export function loopbackCertificate() {
  const parameters = { common_name: "loopback", alternative_names: ["127.0.0.1", "localhost"], is_ca: true };
  issuing ??= generate({ type: "certificate", parameters });
  return issuing;
}

export async function listen(t, server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

export async function tlsServer(t, handler) {
  const { certificate, private_key } = await loopbackCertificate();
  const server = createServer({ cert: certificate, key: private_key, keepAliveTimeout: 0 }, handler);
  return { url: `https://127.0.0.1:${await listen(t, server)}`, certificate };
}

/**
 * The proxy stands in front of a test's store. `proxy.fault(request)` may answer `{ status, body, headers }`, or
 * "hang", "reset" (mid-body), "lose-reply" (after the store has acted) or "lose-request". An answer with `forwardAfter`
 * also passes the request on, once that function has resolved. An answer that is a function is given the store's reply
 * as `{ status, body, headers }`, and returns the one to send.
 */
export async function faultProxy(t, environment) {
  const isVault = "VAULT_ADDR" in environment;
  const upstream = new URL(isVault ? environment.VAULT_ADDR : environment.CREDHUB_SERVER);
  const proxy = { requests: [], fault: (_request) => undefined };

  const { url, certificate } = await tlsServer(t, async (incoming, response) => {
    const { method, headers } = incoming;
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const isWrite = method !== "GET" && /\/data\b|permissions/.test(incoming.url);
    const request = { method, url: incoming.url, headers, body: body.toString(), isWrite };
    // Look-ups of a Vault token are not listed. They come on a timer, so their number depends on the machine's speed.
    if (!request.url.endsWith("/lookup-self")) proxy.requests.push(request);
    const fault = await proxy.fault(request);
    if (fault === "hang") return;
    if (fault === "lose-request") return response.destroy();
    if (fault?.status) {
      response.writeHead(fault.status, fault.headers).end(fault.body ?? "upstream unavailable");
      if (!fault.forwardAfter) return;
      await fault.forwardAfter();
    }

    const send = upstream.protocol === "https:" ? tlsRequest : plainRequest;
    const options = { method, headers, ca: environment.CREDHUB_CA_CERT ?? environment.VAULT_CACERT_BYTES };
    send(new URL(upstream.origin + incoming.url), options, async (reply) => {
      const replyBody = await buffer(reply).catch(() => undefined);
      if (response.headersSent) return;
      if (!replyBody || fault === "lose-reply") return response.destroy();
      if (typeof fault === "function") {
        const { "content-length": _length, ...others } = reply.headers;
        const changed = fault({ status: reply.statusCode, headers: others, body: replyBody.toString() });
        return response.writeHead(changed.status, changed.headers).end(changed.body);
      }
      response.writeHead(reply.statusCode, reply.headers);
      if (fault === "reset") response.write(replyBody.subarray(0, 20), () => response.destroy());
      else response.end(replyBody);
    })
      .on("error", () => response.destroy())
      .end(body);
  });

  // A real CredHub sends its clients straight to UAA, so its own CA stays trusted.
  const through = isVault
    ? { VAULT_ADDR: url, VAULT_CACERT_BYTES: certificate }
    : { CREDHUB_SERVER: url, CREDHUB_CA_CERT: certificate + (environment.CREDHUB_CA_CERT ?? "") };
  return Object.assign(proxy, { environment: { ...environment, ...through } });
}

/** Only the first request that matches gets the fault. */
export function onceOn(matches, fault) {
  let spent = false;
  return (request) => {
    if (spent || !matches(request)) return undefined;
    spent = true;
    return fault;
  };
}
