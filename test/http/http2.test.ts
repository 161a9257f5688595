import { randomBytes } from "node:crypto";
import { constants, sensitiveHeaders } from "node:http2";
import { connect, createServer } from "node:net";
import { inspect } from "node:util";
import test from "ava";
import { until } from "../support/process.js";
import {
  anHour,
  client as anyClient,
  http2Server,
  refusingPort,
  selfSigned,
  serverIdentity,
  silentServer,
  steeredTime,
  through,
  trusting,
  watch,
  webServer,
} from "./harness.js";
import { proxyKinds } from "./proxies.js";

const client = (t, settings = {}) => anyClient(t, { offersHttp2: true, ...settings });
const firstTime = (fault) => (response, request) => (request.number === 1 ? fault(response) : response.end("ok"));
const versions = ({ requests }) => requests.map(({ httpVersion }) => httpVersion);
const many = (count, send) => Promise.all(Array.from({ length: count }, (_, index) => send(index)));
const landed = { status: 200, headers: {}, body: Buffer.from("found") };

test("requests at once share one connection, also past the server's limit on streams", async (t) => {
  const echo = (response, { url }) => response.end(url);
  const server = await http2Server(t, echo, { settings: { maxConcurrentStreams: 4 } });
  const { text } = client(t);
  await text(server.url);

  const replies = await many(30, (index) => text(`${server.url}/a?b=${index}`));

  t.true(replies.every((reply, index) => reply === `/a?b=${index}`));
  t.deepEqual([...new Set(versions(server))], ["2.0"]);
  t.is(server.connections, 1);
});

test("a server without HTTP/2 gets HTTP/1.1, on the connection that asked", async (t) => {
  for (const ALPNProtocols of [["http/1.1"], []]) {
    const server = await webServer(t, undefined, { ALPNProtocols });
    const { text, close } = client(t);
    t.deepEqual(await many(3, () => text(server.url)), ["ok", "ok", "ok"]);
    t.is(await text(server.url), "ok");
    t.is(server.connections, 3);
    close();
    await until(() => server.open.size === 0);
  }
});

test("after a GOAWAY, the request in flight is answered and the next one takes a new connection", async (t) => {
  let held;
  const server = await http2Server(
    t,
    firstTime((response) => {
      const { session } = response.stream;
      session.goaway();
      session.ping(() => {
        held = response;
      });
    }),
  );
  const { text } = client(t);
  const first = text(server.url, { method: "PUT", body: "x" });
  await until(() => held);

  t.is(await text(server.url), "ok");
  held.end("late");

  t.is(await first, "late");
  t.deepEqual([server.requests.length, server.connections], [2, 2]);
});

const halfThen = (headers, end) => (response) =>
  response.writeHead(200, headers).write("half", () => end(response.stream.on("error", () => {})));

const breaks = {
  "a refused stream": ({ stream }) => stream.on("error", () => {}).close(constants.NGHTTP2_REFUSED_STREAM),
  "a stream closed with no reply": ({ stream }) => stream.close(),
  "a GOAWAY with an error": ({ stream }) => stream.session.goaway(constants.NGHTTP2_INTERNAL_ERROR),
  "a reset in mid-body": halfThen({}, (stream) => stream.destroy(new Error("Broken"))),
  "a body short of its length": halfThen({ "content-length": 100 }, (stream) => stream.destroy()),
  "a connection lost in mid-body": (response, server) =>
    halfThen({}, ({ session }) => session.ping(() => [...server.open].map((socket) => socket.destroy())))(response),
};

for (const [name, fault] of Object.entries(breaks)) {
  const breaking = async (t) => {
    const server = await http2Server(
      t,
      firstTime((response) => fault(response, server)),
    );
    return server;
  };

  test(`after ${name}, a read is repeated, and a write only if it has not landed`, async (t) => {
    const [read, found, lost] = await many(3, () => breaking(t));
    const write = (server, result) =>
      client(t).text(server.url, { method: "PUT", body: "x", beforeRepeat: async () => result });

    const replies = await Promise.all([client(t).text(read.url), write(found, landed), write(lost, undefined)]);

    t.deepEqual(replies, ["ok", "found", "ok"]);
    t.deepEqual(
      [read, found, lost].map(({ requests }) => requests.length),
      [2, 1, 2],
    );
  });
}

test("a request that a GOAWAY leaves out is sent again on a new connection", async (t) => {
  const server = await http2Server(t, (response, { number }) => {
    if (number === 2) response.stream.on("error", () => {}).session.goaway(constants.NGHTTP2_NO_ERROR, 1);
    else response.end("ok");
  });
  const { text } = client(t);
  t.deepEqual([await text(server.url), await text(server.url)], ["ok", "ok"]);
  t.is(server.connections, 2);
});

// The next three tests are serial, because they replace setTimeout to end an attempt at a chosen moment.
test.serial("a connection that goes silent is dropped, and the repeat takes a new one", async (t) => {
  const server = await http2Server(t);
  const silencers = [];
  const relay = await watch(
    t,
    createServer((socket) => {
      const upstream = connect(server.port, "127.0.0.1").on("error", () => {});
      socket.pipe(upstream).pipe(socket);
      silencers.push(() => socket.unpipe().resume() && upstream.unpipe());
    }),
  );
  const url = `https://127.0.0.1:${relay.port}`;
  const { text } = client(t);
  await text(url);
  const [silent] = relay.open;
  silencers[0]();
  const { limits } = steeredTime(t);

  const reading = text(url);
  await until(() => limits.length === 1);
  limits[0].expire();

  t.is(await reading, "ok");
  t.is(relay.connections, 2);
  await until(() => !relay.open.has(silent));
});

test.serial("a hung request does not end a write beside it, and their connection closes after that", async (t) => {
  const held = [];
  const server = await http2Server(t, (response, { number }) =>
    number < 3 ? held.push(response) : response.end("ok"),
  );
  const { limits } = steeredTime(t);
  const { text } = client(t);
  const reading = text(server.url);
  await until(() => held.length === 1);
  const writing = text(server.url, { method: "PUT", body: "x" });
  await until(() => held.length === 2);

  limits[0].expire();
  t.is(await reading, "ok");
  held[1].end("written");

  t.is(await writing, "written");
  t.is(server.requests.filter(({ method }) => method === "PUT").length, 1);
  await until(() => server.open.size === 1);
});

test.serial("a write whose deadline passes during the handshake is never sent", async (t) => {
  const server = await http2Server(t);
  const held = [];
  const relay = await watch(
    t,
    createServer((socket) => held.push(socket)),
  );
  const url = `https://127.0.0.1:${relay.port}`;
  const { limits, advance } = steeredTime(t);
  const { text, fails } = client(t);
  const writing = fails(url, "timeout", { method: "PUT" });
  // The read keeps the connection open, so that the handshake can still finish after the write has given up.
  const reading = text(url);
  await until(() => limits.length === 2 && held.length === 1);

  advance(anHour);
  limits[0].expire();
  await writing;
  held[0].pipe(connect(server.port, "127.0.0.1").on("error", () => {})).pipe(held[0]);

  t.is(await reading, "ok");
  t.deepEqual(
    server.requests.map(({ method }) => method),
    ["GET"],
  );
  t.is(relay.connections, 1);
});

test("a handshake that hangs ends at the deadline, and its connection is closed", async (t) => {
  const server = await silentServer(t);
  await client(t, { timeoutMilliseconds: 200 }).fails(`https://127.0.0.1:${server.port}`, "timeout", { method: "PUT" });
  await until(() => server.open.size === 0);
});

test("an abort ends requests on a session and in a handshake, and closes their connections", async (t) => {
  const [hanging, silent] = [await http2Server(t, () => {}), await silentServer(t)];
  const { send, abort } = client(t);
  const reason = new Error("Stopped");
  const urls = [hanging.url, `https://127.0.0.1:${silent.port}`];
  const stopped = urls.map((url) => t.throwsAsync(send(url), { is: reason }));
  await until(() => hanging.requests.length === 1 && silent.connections === 1);

  abort(reason);

  await Promise.all(stopped);
  await until(() => hanging.open.size + silent.open.size === 0);
});

test("the server is verified, and failures to connect are told apart, as with HTTP/1.1", async (t) => {
  const server = await http2Server(t);
  await client(t, { tls: {} }).fails(server.url, "untrusted");
  await client(t, { tls: { ...trusting, serverName: "other.test" } }).fails(server.url, "untrusted");
  await client(t).fails(`https://localhost:${server.port}`, "untrusted");
  await client(t).fails(`https://127.0.0.1:${await refusingPort(t)}`, "unreachable");
  await client(t).fails(`https://127.0.0.1:${(await webServer(t, undefined, { plain: true })).port}`, "handshake");
  const mismatched = { ...(await selfSigned("client.test")), cert: serverIdentity.cert };
  await client(t, { tls: { client: mismatched } }).fails(server.url, "handshake");
  t.is(server.requests.length, 0);
  t.is(await client(t, { tls: { skipVerify: true } }).text(server.url), "ok");
});

test("a client certificate is shown, and a server that misses one is a failed handshake", async (t) => {
  const server = await http2Server(t, undefined, { requestCert: true, ca: serverIdentity.cert });
  t.is(await client(t, { tls: { ...trusting, client: serverIdentity } }).text(server.url), "ok");
  await client(t).fails(server.url, "handshake");
});

test("headers are checked and never indexed, replies are limited, and errors hold neither", async (t) => {
  const server = await http2Server(t, (response, { headers }) => response.end(headers.authorization));
  const { fails, attempts } = client(t, { maxReplyBytes: 5 });
  const errors = [
    await fails(server.url, "bad_request", { headers: { authorization: "canary\r\nx: y" } }),
    await fails(server.url, "too_large", { headers: { authorization: "canary".repeat(10) } }),
  ];
  t.is(server.requests.length, 1);
  t.deepEqual(server.requests[0].headers[sensitiveHeaders], ["authorization"]);
  t.notRegex(inspect([errors, attempts], { depth: null, showHidden: true }), /canary/);
});

for (const { name, start } of proxyKinds) {
  test(`${name}: HTTP/2 carries large bodies through one tunnel, and a broken tunnel is replaced`, async (t) => {
    const [proxy, server] = [await start(t), await http2Server(t, (response, { body }) => response.end(body))];
    const { text, close } = client(t, through(proxy.url));
    const body = randomBytes(2 ** 17).toString("hex");
    const echoes = async () => (await text(server.hiddenUrl, { method: "PUT", body })) === body;

    t.deepEqual(await many(3, echoes), [true, true, true]);
    t.is(proxy.targets.length, 1);
    for (const socket of server.open) socket.destroy();
    t.true(await echoes());

    t.deepEqual([...new Set(versions(server))], ["2.0"]);
    close();
    await until(() => server.open.size === 0);
  });

  test(`${name}: a server without HTTP/2 gets HTTP/1.1 through the same tunnel`, async (t) => {
    const [proxy, server] = [await start(t), await webServer(t)];
    const { text } = client(t, through(proxy.url));
    t.deepEqual([await text(server.hiddenUrl), await text(server.hiddenUrl)], ["ok", "ok"]);
    t.is(proxy.targets.length, 1);
  });
}
