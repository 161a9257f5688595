import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import test from "ava";
import { start as startProcess, until } from "../support/process.js";
import {
  client,
  refusingPort,
  selfSigned,
  serverIdentity,
  silentServer,
  through,
  trusting,
  watch,
  webServer,
} from "./harness.js";
import { connectProxy, proxyKinds, socksProxy } from "./proxies.js";

const clientIdentity = await selfSigned("client.test");
const movedTo = (proxy, port) => proxy.url.replace(`:${proxy.port}`, `:${port}`);
const withLogin = (proxy, login) => proxy.url.replace("://", `://${login}@`);

for (const { name, start, unreachable } of proxyKinds) {
  for (const [scheme, plain] of [
    ["https", false],
    ["http", true],
  ]) {
    test(`${name}: ${scheme} requests share one tunnel, to a name that the proxy resolves`, async (t) => {
      const [proxy, server] = [await start(t), await webServer(t, undefined, { plain })];
      const { text } = client(t, through(proxy.url));
      for (let turn = 0; turn < 3; turn++) t.is(await text(server.hiddenUrl), "ok");
      t.deepEqual(proxy.targets, [`store.test:${server.port}`]);
    });

    test(`${name}: large ${scheme} bodies pass intact both ways, also when the server then closes`, async (t) => {
      const echo = (response, { body }) => response.setHeader("connection", "close").end(body);
      const [proxy, server] = [await start(t), await webServer(t, echo, { plain })];
      const body = randomBytes(2 ** 21).toString("hex");
      t.true((await client(t, through(proxy.url)).text(server.hiddenUrl, { method: "PUT", body })) === body);
      t.is(server.requests.length, 1);
    });

    test(`${name}: an ${scheme} tunnel that breaks mid-body or while idle is replaced`, async (t) => {
      const answer = (response, { number }) =>
        number === 1 ? response.write("half", () => response.destroy()) : response.end("ok");
      const [proxy, server] = [await start(t), await webServer(t, answer, { plain })];
      const { text } = client(t, through(proxy.url));
      t.is(await text(server.hiddenUrl), "ok");
      for (const socket of server.open) socket.destroy();
      t.is(await text(server.hiddenUrl), "ok");
      t.is(proxy.targets.length, 3);
    });
  }

  test(`${name}: the server's certificate is verified through the tunnel`, async (t) => {
    const proxy = await start(t);
    const [stranger, server] = [await webServer(t, undefined, clientIdentity), await webServer(t)];
    const { fails } = client(t, through(proxy.url));
    await fails(stranger.hiddenUrl, "untrusted");
    for (const host of ["other.test", "127.0.0.2"])
      t.is((await fails(server.at(host), "untrusted")).reason, "ERR_TLS_CERT_ALTNAME_INVALID");
    t.is(stranger.requests.length + server.requests.length, 0);
  });

  test(`${name}: the server gets its name and the client certificate`, async (t) => {
    const answer = (response, { socket }) =>
      response.end(`${socket.servername} ${socket.getPeerCertificate().subject.CN}`);
    const [proxy, server] = [
      await start(t),
      await webServer(t, answer, { requestCert: true, ca: clientIdentity.cert }),
    ];
    const { text } = client(t, { ...through(proxy.url), tls: { ...trusting, client: clientIdentity } });
    t.is(await text(server.hiddenUrl), "store.test client.test");
  });

  test(`${name}: the deadline ends a hung request and its tunnel`, async (t) => {
    const [proxy, server] = [await start(t), await webServer(t, () => {})];
    await client(t, { ...through(proxy.url), timeoutMilliseconds: 1500 }).fails(server.hiddenUrl, "timeout");
    await until(() => server.open.size === 0);
  });

  test(`${name}: the deadline covers a proxy that never answers`, async (t) => {
    const [silent, server] = [await silentServer(t), await webServer(t)];
    const { fails, close } = client(t, { ...through(movedTo(await start(t), silent.port)), timeoutMilliseconds: 500 });
    await fails(server.url, "timeout");
    close();
    await until(() => silent.open.size === 0);
  });

  test(`${name}: a proxy that is down or hangs up is named, and not bypassed`, async (t) => {
    const [proxy, server] = [await start(t), await webServer(t)];
    const rude = await watch(
      t,
      createServer((socket) => socket.destroy()),
    );
    for (const [port, cause] of [
      [await refusingPort(t), /is unreachable \(ECONNREFUSED\)/],
      [rude.port, /hung up|is unreachable \(ECONNRESET\)/],
    ]) {
      const { fails, attempts } = client(t, through(movedTo(proxy, port)));
      const { reason } = await fails(server.url, "proxy");
      t.true(reason.startsWith(`127.0.0.1:${port}, named by MY_PROXY,`));
      t.regex(reason, cause);
      t.is(attempts.length, 3);
    }
    t.is(server.connections, 0);
  });

  test(`${name}: a server that the proxy cannot reach is tried again, then reported`, async (t) => {
    let refusals = 1;
    const [proxy, server] = [await start(t, { refuse: () => (refusals-- > 0 ? unreachable : 0) }), await webServer(t)];
    t.is(await client(t, through(proxy.url)).text(server.hiddenUrl), "ok");
    refusals = Number.POSITIVE_INFINITY;
    t.regex(
      (await client(t, through(proxy.url)).fails(server.hiddenUrl, "proxy")).reason,
      /cannot connect to the server/,
    );
  });

  for (const [ending, stage] of [
    ["close", "a request"],
    ["abort", "the handshake with the proxy"],
  ]) {
    test.serial(`${name}: after ${ending} during ${stage}, the process exits`, async (t) => {
      const [proxy, silent, server] = [await start(t), await silentServer(t), await webServer(t, () => {})];
      const url = stage === "a request" ? proxy.url : movedTo(proxy, silent.port);
      const args = ["--import=tsx", join(import.meta.dirname, "lone-request.ts"), server.hiddenUrl, url, ending];
      const { child, finished, reached } = startProcess(process.execPath, args, {
        env: { AUTHORITY: serverIdentity.cert },
      });
      t.teardown(() => child.kill());
      await reached(() => server.requests.length + silent.connections > 0);

      child.kill("SIGUSR2");

      t.like(await finished, { status: 0, output: "AbortError\n" });
    });
  }
}

for (const { name, start } of proxyKinds.filter((kind) => kind.name !== "ssh")) {
  test(`${name}: a percent-encoded login goes to the proxy alone`, async (t) => {
    const [proxy, server] = [await start(t, { login: "me@corp:p/ä ss" }), await webServer(t)];
    t.is(await client(t, through(withLogin(proxy, "me%40corp:p%2F%C3%A4%20ss"))).text(server.hiddenUrl), "ok");
    t.deepEqual(Object.keys(server.requests[0].headers).sort(), ["connection", "host"]);
  });

  test(`${name}: a wrong or missing login fails at once, and is not shown`, async (t) => {
    const [proxy, server] = [await start(t, { login: "me:right" }), await webServer(t)];
    for (const url of [withLogin(proxy, "me:canary"), proxy.url]) {
      const { fails, attempts } = client(t, through(url));
      const error = await fails(server.url, "proxy");
      t.regex(error.reason, /named by MY_PROXY, refused the login/);
      t.notRegex(inspect([error, attempts], { depth: null, showHidden: true }), /canary|Basic/);
      t.is(attempts.length, 1);
    }
    t.is(server.connections, 0);
  });
}

test("a connection that the proxy's rules forbid is not tried again", async (t) => {
  const server = await webServer(t);
  for (const proxy of [await socksProxy(t, { refuse: () => 2 }), await connectProxy(t, { refuse: () => 403 })]) {
    const { reason } = await client(t, through(proxy.url)).fails(server.url, "proxy");
    t.regex(reason, /does not allow the connection \((NotAllowed|HTTP 403)\)/);
    t.is(proxy.targets.length, 1);
  }
});

test("an https proxy is verified even when the server is not", async (t) => {
  const [proxy, server] = [await connectProxy(t, { tls: clientIdentity }), await webServer(t)];
  const { fails } = client(t, { ...through(withLogin(proxy, "me:pw")), tls: { skipVerify: true } });
  t.regex((await fails(server.url, "proxy")).reason, /has a TLS certificate that is not trusted/);
  t.deepEqual(proxy.requests, []);
});

test("a proxy sees neither the request's headers nor the client certificate", async (t) => {
  const proxy = await connectProxy(t, { tls: { ...serverIdentity, requestCert: true, rejectUnauthorized: false } });
  const server = await webServer(t);
  const { send } = client(t, { ...through(proxy.url), tls: { ...trusting, client: clientIdentity } });
  await send(server.hiddenUrl, { headers: { authorization: "Bearer token" } });
  const headers = { host: `store.test:${server.port}`, connection: "keep-alive" };
  t.deepEqual(proxy.requests, [{ headers, certificate: undefined }]);
});

test("the variables send each scheme through its own proxy, and loopback through none", async (t) => {
  const [forHttps, forHttp] = [await connectProxy(t), await socksProxy(t)];
  const [secure, plain] = [await webServer(t), await webServer(t, undefined, { plain: true })];
  const variables = { HTTPS_PROXY: `127.0.0.1:${forHttps.port}`, http_proxy: forHttp.url };
  const { text } = client(t, { proxy: { variables } });
  for (const url of [secure.hiddenUrl, plain.hiddenUrl, secure.url, plain.url]) t.is(await text(url), "ok");
  t.deepEqual([forHttps.targets, forHttp.targets], [[`store.test:${secure.port}`], [`store.test:${plain.port}`]]);
});

test("a proxy with an unknown scheme never leads to a direct connection", async (t) => {
  const server = await webServer(t);
  const { reason } = await client(t, through("socks4://127.0.0.1")).fails(server.url, "proxy");
  t.regex(reason, /^MY_PROXY has no supported scheme/);
  t.is(server.connections, 0);
});
