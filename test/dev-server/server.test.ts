import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import test from "ava";
import { startDevServer } from "../../src/dev-server/server.js";
import { connect, logIn, refused, start } from "./harness.js";

test("each start has its own CA and secrets, on loopback", async (t) => {
  const [{ server }, { server: other }] = await Promise.all([start(t), start(t)]);

  t.regex(server.url, /^https:\/\/127\.0\.0\.1:\d+$/);
  t.is(new X509Certificate(server.caCertificate).publicKey.asymmetricKeyType, "ec");
  t.not(server.client.secret, other.client.secret);
  t.not(server.user.password, other.user.password);
  await t.throwsAsync(connect({ url: server.url, caCertificate: other.caCertificate }).send("GET", "/info"));
  t.deepEqual(server.environment, {
    CREDHUB_SERVER: server.url,
    CREDHUB_CLIENT: server.client.id,
    CREDHUB_SECRET: server.client.secret,
    CREDHUB_CA_CERT: server.caCertificate,
  });
});

test("info points at the host that the client asked for, which may be localhost", async (t) => {
  const { server } = await start(t);
  const { body } = await connect(server).send("GET", "/info", undefined, { host: "localhost:9" });

  t.deepEqual(body, { "auth-server": { url: "https://localhost:9" }, app: { name: "CredHub" } });
});

test("health needs no login, and version does", async (t) => {
  const { server, api } = await start(t);

  t.deepEqual(await connect(server).ok("GET", "/health/"), { status: "UP" });
  refused(t, await connect(server).send("GET", "/version"), 401, "access_denied");
  t.deepEqual(await api.ok("GET", "/version"), { version: "2.13.0" });
});

test("read-only mode refuses writes, and allows reads and logins", async (t) => {
  const { server, api } = await start(t);
  await api.set("/a", "value", "v");
  await connect(server).ok("POST", "/management", { read_only_mode: true });

  t.deepEqual(await api.ok("GET", "/management"), { read_only_mode: true });
  refused(t, await api.send("DELETE", "/api/v1/data?name=/a"), 503, /read only mode/);
  t.like(await (await logIn(server)).read("/a"), [{ value: "v" }]);

  await api.ok("POST", "/management", { read_only_mode: false });
  t.is((await api.send("DELETE", "/api/v1/data?name=/a")).status, 204);
});

test("a wrong method is an empty 404, an unknown route a 500, and one that is not imitated says so", async (t) => {
  const { api } = await start(t);

  t.like(await api.send("PATCH", "/api/v1/data"), { status: 404, raw: "" });
  refused(t, await api.send("GET", "/api/v9/nothing"), 500, /application error/);
  refused(t, await api.send("POST", "/api/v1/interpolate", {}), 501, /does not imitate.*interpolate/);
});

test("an oversized body is refused, and the connection stays usable", async (t) => {
  const { api } = await start(t);

  refused(t, await api.send("PUT", "/api/v1/data", " ".repeat(3_000_000)), 413, "Value exceeds the maximum size.");
  t.like(await api.set("/a", "value", "v"), { value: "v" });
});

test("onRequest sees every request, refused ones too", async (t) => {
  const seen = [];
  const { api } = await start(t, { onRequest: (request) => seen.push(request) });
  await api.send("GET", "/api/v1/data?name=%2Fa");

  t.deepEqual(seen, [
    { method: "POST", url: "/oauth/token" },
    { method: "GET", url: "/api/v1/data?name=%2Fa" },
  ]);
});

test("a port in use is named", async (t) => {
  const { server } = await start(t);
  const port = Number(new URL(server.url).port);

  await t.throwsAsync(startDevServer({ port }), { message: new RegExp(`port ${port} .* in use\\. Choose another`) });
});

test("close does not wait for a client that never finishes its handshake", async (t) => {
  const { server, api } = await start(t);
  const silent = connectTcp(Number(new URL(server.url).port), "127.0.0.1").resume();
  await once(silent, "connect");
  await connect(server).ok("GET", "/health");

  await Promise.all([server.close(), once(silent, "close")]);

  await t.throwsAsync(api.send("GET", "/health"));
});
