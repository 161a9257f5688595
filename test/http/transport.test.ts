import { inspect } from "node:util";
import test from "ava";
import { until } from "../support/process.js";
import { anHour, client, refusingPort, selfSigned, steeredTime, trusting, webServer } from "./harness.js";

const hang = () => {};
const firstTime = (fault) => (response, request) => (request.number === 1 ? fault(response) : response.end("ok"));
const status =
  (code, headers = {}) =>
  (response) =>
    response.writeHead(code, headers).end();
const resetMidBody = (response) =>
  response.writeHead(200, { "content-length": 100 }).write("half", () => response.destroy());
const secretRequest = { method: "PUT", headers: { authorization: "Bearer canary-token" }, body: "canary-body" };

test("requests in turn share one connection", async (t) => {
  const server = await webServer(t);
  const { text } = client(t);
  for (let turn = 0; turn < 5; turn++) t.is(await text(server.url), "ok");
  t.is(server.connections, 1);
});

test("a body arrives whole, with its length in bytes", async (t) => {
  const server = await webServer(t);
  await client(t).send(server.url, { method: "PUT", body: "pässwörd" });
  t.like(server.requests[0], { method: "PUT", body: "pässwörd", headers: { "content-length": "10" } });
});

test("a body that trickles for ever does not outlive the deadline", async (t) => {
  const server = await webServer(t, (response) => {
    const timer = setInterval(() => response.write("."), 10);
    response.on("close", () => clearInterval(timer));
  });
  await client(t, { timeoutMilliseconds: 1000 }).fails(server.url, "timeout");
  await until(() => server.open.size === 0);
});

// This test is serial, because it replaces setTimeout to make the attempt's time run out at a chosen moment.
test.serial("a hung attempt is dropped with most of the deadline left for another", async (t) => {
  const server = await webServer(t, firstTime(hang));
  const { limits } = steeredTime(t);

  const reading = client(t).text(server.url);
  await until(() => server.requests.length === 1);
  limits[0].expire();

  t.is(await reading, "ok");
  t.deepEqual(
    limits.map(({ milliseconds }) => Math.round((milliseconds / anHour) * 4)),
    [1, 4],
  );
});

test("a reset in the middle of a body is retried, and the half is never returned", async (t) => {
  const server = await webServer(t, firstTime(resetMidBody));
  t.is(await client(t).text(server.url), "ok");
  t.is(server.requests.length, 2);
});

test("only a status that may pass is retried", async (t) => {
  const final = async (code, request = {}) =>
    (await client(t).send((await webServer(t, firstTime(status(code)))).url, request)).status;
  for (const code of [408, 412, 429, 500, 502, 503, 504]) t.is(await final(code), 200);
  for (const code of [400, 401, 403, 404, 409, 501]) t.is(await final(code), code);
  t.is(await final(503, { isFinal: () => true }), 503);
});

for (const [form, header] of [
  ["seconds", () => "2"],
  ["a date", (date) => new Date(date).toUTCString()],
]) {
  test(`Retry-After as ${form} is waited out`, async (t) => {
    let notBefore;
    const server = await webServer(t, (response, { number }) => {
      if (number > 1) return response.end(Date.now() < notBefore ? "early" : "ok");
      notBefore = Math.floor(Date.now() / 1000) * 1000 + 2000;
      return status(429, { "retry-after": header(notBefore) })(response);
    });
    t.is(await client(t).text(server.url), "ok");
  });
}

test("a Retry-After beyond the deadline ends the request with that reply", async (t) => {
  const server = await webServer(t, status(429, { "retry-after": "86400" }));
  t.is((await client(t).send(server.url)).status, 429);
  t.is(server.requests.length, 1);
});

test("a Retry-After that makes no sense is ignored", async (t) => {
  const server = await webServer(t, firstTime(status(503, { "retry-after": "soon" })));
  t.is(await client(t).text(server.url), "ok");
});

test("a write that finds itself landed is not sent again", async (t) => {
  const server = await webServer(t, (response) => response.destroy());
  const landed = { status: 200, headers: {}, body: Buffer.from("found") };
  t.is(await client(t).send(server.url, { method: "PUT", beforeRepeat: async () => landed }), landed);
  t.is(server.requests.length, 1);
});

// This test is serial, because it moves the clock of the whole process.
test.serial("a write is not sent again once looking for it has used up the deadline", async (t) => {
  const server = await webServer(t, status(500));
  const { send, attempts } = client(t);
  t.teardown(() => delete performance.now);
  const beforeRepeat = async () => {
    const later = performance.now() + anHour;
    performance.now = () => later;
  };
  t.is((await send(server.url, { method: "PUT", beforeRepeat })).status, 500);
  t.is(attempts.length, 1);
});

// This test is serial, because it replaces setTimeout to make the attempt's time run out at a chosen moment.
test.serial("a repeat that the deadline cuts short does not hide the failure before it", async (t) => {
  const { limits, advance } = steeredTime(t);
  const server = await webServer(t, (response, { number }) => {
    if (number > 1) return limits[1].expire();
    advance(anHour * 0.8);
    status(503)(response);
  });
  const { send } = client(t);

  t.is((await send(server.url)).status, 503);
  t.is((await send(`${server.url}/next`)).status, 503);
  t.is(server.requests.length, 2);
});

for (const [ending, end] of Object.entries({
  "a timeout": (_response, { limits }) => limits[0].expire(),
  "a 504": status(504),
  "a 502 after a long silence": (response, { advance }) => advance(10_000) && status(502)(response),
  "a reset after a long silence": (response, { advance }) => advance(10_000) && response.destroy(),
})) {
  test.serial(`after ${ending}, a write that acts each time is looked for and never sent again`, async (t) => {
    const time = steeredTime(t);
    const server = await webServer(t, (response) => end(response, time));
    const landed = { status: 200, headers: {}, body: Buffer.from("found") };
    const looks = [undefined, landed];

    const request = { method: "POST", actsEachTime: true, beforeRepeat: async () => looks.shift() };
    t.is(await client(t).send(server.url, request), landed);

    t.is(server.requests.length, 1);
    t.is(Math.round((time.limits[0].milliseconds / anHour) * 4), 4);
  });
}

test.serial("a write that is not found by the deadline is reported as unconfirmed", async (t) => {
  const { advance } = steeredTime(t);
  const server = await webServer(t, status(504));
  const beforeRepeat = async () => void advance(anHour);
  const error = await client(t).fails(server.url, "unconfirmed", { method: "POST", actsEachTime: true, beforeRepeat });
  t.is(error.reason, "HTTP 504");
  t.is(server.requests.length, 1);
});

test("an abort ends requests in flight, waiting to retry and yet to come, with its reason", async (t) => {
  const [hanging, busy] = [await webServer(t, hang), await webServer(t, status(429, { "retry-after": "1800" }))];
  const { send, abort, attempts } = client(t);
  const reason = new Error("Stopped");
  const stopped = [hanging, busy].map(({ url }) => t.throwsAsync(send(url), { is: reason }));
  await until(() => hanging.requests.length === 1 && attempts.length === 1);

  abort(reason);

  await Promise.all(stopped);
  await t.throwsAsync(send(busy.url), { is: reason });
  await until(() => hanging.open.size + busy.open.size === 0);
  t.is(busy.requests.length, 1);
});

test("a transport that is aborted from the start sends nothing", async (t) => {
  const server = await webServer(t);
  const reason = new Error("Stopped");
  await t.throwsAsync(client(t, { signal: AbortSignal.abort(reason) }).send(server.url), { is: reason });
  t.is(server.connections, 0);
});

test("closing ends a request in flight, which is not retried", async (t) => {
  const server = await webServer(t, hang);
  const { send, close } = client(t);
  const stopped = send(server.url).catch((error) => error.name);
  await until(() => server.requests.length === 1);
  close();
  t.is(await stopped, "AbortError");
  t.is(server.connections, 1);
});

test("a reply is refused by its declared size, before its body", async (t) => {
  const server = await webServer(t, (response) =>
    response.writeHead(200, { "content-length": 2 ** 27 }).flushHeaders(),
  );
  t.is((await client(t).fails(server.url, "too_large")).reason, "64 MiB");
  t.is(server.requests.length, 1);
});

test("a streamed reply may reach the size limit but not pass it", async (t) => {
  const server = await webServer(t, (response, { url }) => {
    response.write("x".repeat(1000));
    if (url === "/over") response.write("x");
    else response.end();
  });
  const { text, fails } = client(t, { maxReplyBytes: 1000 });
  t.is((await text(server.url)).length, 1000);
  await fails(`${server.url}/over`, "too_large");
});

test("a server that hangs costs one deadline, not one for each request", async (t) => {
  const server = await webServer(t, hang);
  const { fails, attempts } = client(t, { timeoutMilliseconds: 300 });
  await fails(server.url, "timeout");
  const spent = attempts.length;
  for (let read = 0; read < 20; read++) await fails(`${server.url}/${read}`, "timeout");
  t.is(attempts.length, spent);
});

test("a server that was never reached gets three attempts in all, and other servers are unaffected", async (t) => {
  const url = `https://127.0.0.1:${await refusingPort(t)}`;
  const { fails, text, attempts } = client(t);
  for (let read = 0; read < 5; read++) t.is((await fails(url, "unreachable")).reason, "ECONNREFUSED");
  t.is(attempts.length, 3);
  t.is(await text((await webServer(t)).url), "ok");
});

test("an answer to a request in flight ends an outage", async (t) => {
  let held;
  const server = await webServer(t, (response, { url }) => {
    if (url === "/slow") held = response;
    else if (url === "/down") status(503, { "retry-after": "86400" })(response);
    else response.end("ok");
  });
  const { send, text } = client(t);
  const slow = text(`${server.url}/slow`);
  await until(() => held);
  await send(`${server.url}/down`);
  t.is((await send(server.url)).status, 503);

  held.end();
  await slow;

  t.is(await text(server.url), "ok");
});

test("a certificate must be from a trusted CA and for the right name, unless verification is skipped", async (t) => {
  const server = await webServer(t);
  await client(t, { tls: {} }).fails(server.url, "untrusted");
  const misnamed = await client(t, { tls: { ...trusting, serverName: "other.test" } }).fails(server.url, "untrusted");
  t.is(misnamed.reason, "ERR_TLS_CERT_ALTNAME_INVALID");
  t.is(server.requests.length, 0);
  t.is(await client(t, { tls: { skipVerify: true } }).text(server.url), "ok");
});

test("a port without TLS, or a client key that TLS cannot use, is a failed handshake", async (t) => {
  const plain = await webServer(t, undefined, { plain: true });
  await client(t).fails(`https://127.0.0.1:${plain.port}`, "handshake");
  const mismatched = { ...(await selfSigned("client.test")), cert: trusting.authorities[0] };
  await client(t, { tls: { client: mismatched } }).fails((await webServer(t)).url, "handshake");
});

test("errors and traces hold no header and no body", async (t) => {
  const echo = (response, { headers, body }) => response.end(JSON.stringify([headers, body]));
  const cases = [
    ["timeout", hang, { timeoutMilliseconds: 200 }],
    ["too_large", echo, { maxReplyBytes: 10 }],
    ["untrusted", echo, { tls: {} }],
    ["redirect", status(307, { location: "/again?token=canary-token" }), {}],
    ["bad_request", echo, {}, { headers: { authorization: "canary-token\n" } }],
  ];
  for (const [fault, answer, settings, request] of cases) {
    const { fails, attempts } = client(t, settings);
    const error = await fails((await webServer(t, answer)).url, fault, { ...secretRequest, ...request });
    t.notRegex(inspect([error, attempts], { depth: null, showHidden: true }), /canary/);
  }
});
