import "../support/shortcuts.js";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer as createPlainServer } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createTlsServer } from "node:https";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { HttpError } from "../../src/http/errors.js";
import { Transport } from "../../src/http/transport.js";
import { generate } from "../../src/secrets/generators/generate.js";
import { listen } from "../support/fault-proxy.js";
import { temporaryFolder } from "../support/process.js";

/** No resolver knows this name. Only the proxies of these tests lead to it. */
export const hiddenHost = "store.test";
export const anHour = 3_600_000;

export const selfSigned = async (...names) => {
  const parameters = { common_name: names[0], alternative_names: names, is_ca: true };
  const { certificate, private_key } = await generate({ type: "certificate", parameters });
  return { cert: certificate, key: private_key };
};

export const serverIdentity = await selfSigned(hiddenHost, "127.0.0.1");
export const trusting = { authorities: [serverIdentity.cert] };

export function fileWith(text) {
  const path = join(temporaryFolder(), "file");
  writeFileSync(path, text);
  return path;
}

/** The server starts to listen. The result counts all its connections, and holds those that are still open. */
export async function watch(t, server) {
  const seen = { connections: 0, open: new Set(), port: 0 };
  server.on("connection", (socket) => {
    seen.connections++;
    seen.open.add(socket);
    socket.on("error", () => {}).on("close", () => seen.open.delete(socket));
  });
  seen.port = await listen(t, server);
  return seen;
}

/** `answer(response, request)` sees each request once it is whole. `request.number` counts from 1. */
export async function webServer(t, answer = (response) => response.end("ok"), { plain = false, ...options } = {}) {
  const requests = [];
  const handler = async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { method, url, headers, socket } = incoming;
    const request = { method, url, headers, socket, body: body.toString(), number: requests.length + 1 };
    requests.push(request);
    answer(response, request);
  };
  const server = plain ? createPlainServer(handler) : createTlsServer({ ...serverIdentity, ...options }, handler);
  server.keepAliveTimeout = 0;
  const seen = await watch(t, server);
  const at = (host) => `${plain ? "http" : "https"}://${host}:${seen.port}`;
  return Object.assign(seen, { requests, at, url: at("127.0.0.1"), hiddenUrl: at(hiddenHost) });
}

/** The server speaks HTTP/2 and HTTP/1.1. `answer` is as for `webServer`, and in HTTP/2 the response has a `stream`. */
export async function http2Server(t, answer = (response) => response.end("ok"), options = {}) {
  const requests = [];
  const server = createSecureServer({ ...serverIdentity, allowHTTP1: true, ...options }, async (incoming, response) => {
    const { method, url, headers, httpVersion } = incoming;
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const request = { method, url, headers, httpVersion, body: body.toString(), number: requests.length + 1 };
    requests.push(request);
    answer(response, request);
  });
  const seen = await watch(t, server);
  const at = (host) => `https://${host}:${seen.port}`;
  return Object.assign(seen, { requests, url: at("127.0.0.1"), hiddenUrl: at(hiddenHost) });
}

export const silentServer = (t) =>
  watch(
    t,
    createServer((socket) => socket.resume()),
  );

/** The port is the client's end of an open connection, so it refuses connections and nothing else can take it. */
export async function refusingPort(t) {
  const socket = connect({ host: "127.0.0.1", port: (await silentServer(t)).port, localAddress: "127.0.0.1" });
  t.teardown(() => socket.destroy());
  await once(
    socket.on("error", () => {}),
    "connect",
  );
  return socket.localPort;
}

export function client(t, settings = {}) {
  const aborter = new AbortController();
  const attempts = [];
  const transport = new Transport({
    tls: trusting,
    timeoutMilliseconds: anHour,
    signal: aborter.signal,
    trace: (_message, fields) => attempts.push(fields),
    ...settings,
  });
  t.teardown(() => transport.close());
  const send = (url, request = {}) => transport.send({ method: "GET", url: new URL(url), ...request });
  return {
    attempts,
    send,
    text: async (url, request = {}) => (await send(url, request)).body.toString(),
    abort: (reason) => aborter.abort(reason),
    close: () => transport.close(),
    async fails(url, fault, request = {}) {
      const error = await t.throwsAsync(send(url, request), { instanceOf: HttpError });
      t.is(error.fault, fault, error.message);
      return error;
    },
  };
}

export const through = (text, variables = {}) => ({ proxy: { named: { text, source: "MY_PROXY" }, variables } });

/**
 * Only a serial test may steer time, because this replaces `setTimeout` and `performance.now` for the whole process.
 * `limits` holds the attempts' timers, which the test may expire, and `advance` moves the clock.
 */
export function steeredTime(t) {
  const realSetTimeout = globalThis.setTimeout;
  const limits = [];
  globalThis.setTimeout = (expire, milliseconds, ...rest) => {
    if (milliseconds > anHour / 10) limits.push({ expire, milliseconds });
    return realSetTimeout(expire, milliseconds, ...rest);
  };
  t.teardown(() => {
    globalThis.setTimeout = realSetTimeout;
  });
  const realNow = performance.now.bind(performance);
  let ahead = 0;
  performance.now = () => realNow() + ahead;
  t.teardown(() => delete performance.now);
  return { limits, advance: (milliseconds) => (ahead += milliseconds) };
}
