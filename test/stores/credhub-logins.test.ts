import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { StoreError } from "../../src/stores/errors.js";
import { steeredDate } from "../support/date.js";
import { faultProxy, loopbackCertificate } from "../support/fault-proxy.js";
import { temporaryFolder } from "../support/process.js";
import { connect, devServer } from "../support/stores.js";

const logins = (requests) => requests.filter((request) => request === "POST /oauth/token").length;
const readMany = (store) =>
  Promise.allSettled(Array.from({ length: 50 }, (_, index) => store.read(`/absent/${index}`)));
const codes = (results) => [...new Set(results.map(({ reason }) => reason.code))];
const located = ({ server }) => ({ CREDHUB_SERVER: server.url, CREDHUB_CA_CERT: server.caCertificate });
const asUser = (dev) => ({
  ...located(dev),
  CREDHUB_USERNAME: dev.server.user.name,
  CREDHUB_PASSWORD: dev.server.user.password,
});
const whoIs = async (t, variables, args = {}) => (await connect(t, variables, args)).server.identity();
const refused = (t, variables, message, args = {}) =>
  t.throwsAsync(whoIs(t, variables, args), { instanceOf: StoreError, code: "settings", message });

for (const [name, variables] of [
  ["client", (dev) => dev.environment],
  ["user", asUser],
]) {
  test(`${name}: many reads share one login, and one renewal after each expiry`, async (t) => {
    const dev = await devServer(t);
    const store = await connect(t, variables(dev));

    t.deepEqual(codes(await readMany(store)), ["not_found"]);
    t.is(logins(dev.requests), 1);
    dev.server.expireTokens();
    t.deepEqual(codes(await readMany(store)), ["not_found"]);
    t.is(logins(dev.requests), 2);
  });
}

test("an expired refresh token leads to a new password login", async (t) => {
  const dev = await devServer(t);
  const store = await connect(t, asUser(dev));
  await store.server.connect();
  dev.server.expireTokens({ refreshTokens: true });

  t.deepEqual(codes(await readMany(store)), ["not_found"]);
  t.is(logins(dev.requests), 3);
});

test.serial("a token near its end is replaced before the server has to refuse it", async (t) => {
  const dev = await devServer(t, { tokenSeconds: 3600 });
  const store = await connect(t, dev.environment);
  await store.server.connect();
  steeredDate(t)(45 * 60_000);
  dev.requests.length = 0;

  await store.list("/");

  t.is(dev.requests[0], "POST /oauth/token");
});

test.serial("a token that is still good stays in use while UAA is down, and is replaced afterwards", async (t) => {
  const dev = await devServer(t, { tokenSeconds: 3600 });
  const proxy = await faultProxy(t, dev.environment);
  const store = await connect(t, proxy.environment);
  await store.server.connect();
  const advanceDate = steeredDate(t);
  advanceDate(45 * 60_000);

  proxy.fault = ({ url }) => url === "/oauth/token" && { status: 404 };
  t.deepEqual(await store.list("/"), []);
  proxy.fault = () => undefined;
  advanceDate(60_000);
  await store.list("/");

  t.is(logins(dev.requests), 2);
});

test("a refusal by UAA names its cause", async (t) => {
  const dev = await devServer(t);
  const refusal = async (variables, args = {}) =>
    (await t.throwsAsync(whoIs(t, variables, args), { code: "login" })).message;
  const { id, secret } = dev.server.addClient("unscoped", [], ["uaa.none"]);
  const wrongPassword = { ...asUser(dev), CREDHUB_PASSWORD: "wrong" };

  t.regex(await refusal({ ...asUser(dev), CREDHUB_SECRET: secret }, { client_id: id }), /a scope is missing/);
  t.regex(await refusal({ ...asUser(dev), CREDHUB_SECRET: "wrong" }, { client_id: id }), /the secret of the client/);
  for (let attempt = 0; attempt < 5; attempt++) t.regex(await refusal(wrongPassword), /Check CREDHUB_USERNAME/);
  t.regex(await refusal(asUser(dev)), /account is locked/);

  const proxy = await faultProxy(t, dev.environment);
  const body = JSON.stringify({ error: "invalid_client", error_description: "Unauthorized grant type: canary" });
  proxy.fault = ({ url }) => url === "/oauth/token" && { status: 401, body };
  t.regex(
    await refusal(proxy.environment),
    /client_credentials grant of client "dev-client".*authorized_grant_types in UAA.$/,
  );
});

test("a refused login is never tried again", async (t) => {
  const dev = await devServer(t);
  const store = await connect(t, { ...asUser(dev), CREDHUB_PASSWORD: "wrong" });

  t.deepEqual(codes([...(await readMany(store)), ...(await readMany(store))]), ["login"]);
  t.is(logins(dev.requests), 1);
});

test("an identity comes whole from one source", async (t) => {
  const dev = await devServer(t);
  const { id, secret } = dev.server.addClient("other");

  t.like(await whoIs(t, dev.environment), { method: "client_credentials", actor: "uaa-client:dev-client" });
  t.like(await whoIs(t, { ...dev.environment, ...asUser(dev) }), { method: "password" });
  t.like(await whoIs(t, asUser(dev), { client_id: id, client_secret: secret }), { actor: "uaa-client:other" });
  t.like(await whoIs(t, { ...located(dev), CREDHUB_SECRET: secret }, { client_id: id }), { actor: "uaa-client:other" });
  await refused(t, dev.environment, /client_id differs from CREDHUB_CLIENT/, { client_id: id });
  await refused(t, dev.environment, /username is set without its other half. Set CREDHUB_PASSWORD/, { username: "a" });
  await refused(t, located(dev), /No credentials are set/);
  await refused(t, {}, /No secret store is configured/);
});

test("a client certificate logs in without UAA", async (t) => {
  const dev = await devServer(t);
  const { certificate, privateKey, actor } = await dev.server.issueClientCertificate([
    { path: "/*", operations: ["read"] },
  ]);
  const variables = { ...located(dev), CREDHUB_CLIENT_CERT: certificate, CREDHUB_CLIENT_KEY: privateKey };

  t.like(await whoIs(t, variables), { method: "mutual_tls", actor });
  t.is(logins(dev.requests), 0);
  await refused(
    t,
    { ...variables, CREDHUB_CLIENT_KEY: (await loopbackCertificate()).private_key },
    /does not belong to the certificate/,
  );
});

test("the CLI's saved login is used and refreshed, for its own server only", async (t) => {
  const [dev, other] = [await devServer(t), await devServer(t)];
  const proxy = await faultProxy(t, asUser(dev));
  await (await connect(t, proxy.environment)).list("/");
  const AccessToken = proxy.requests.at(-1).headers.authorization.slice("Bearer ".length);
  const HOME = temporaryFolder();
  mkdirSync(join(HOME, ".credhub"));
  const saved = {
    ApiURL: dev.server.url,
    AccessToken,
    RefreshToken: "spent",
    CaCerts: [dev.server.caCertificate],
    HttpTimeout: null,
  };
  writeFileSync(join(HOME, ".credhub/config.json"), JSON.stringify(saved));

  t.like(await whoIs(t, { HOME }), { method: "saved_login", address: dev.server.url });
  t.like(await whoIs(t, { HOME, CREDHUB_SERVER: `${dev.server.url}/` }), { method: "saved_login" });
  await refused(t, { HOME, ...located(other) }, /No credentials are set/);
  t.deepEqual(other.requests, []);
  dev.server.expireTokens();
  await t.throwsAsync(whoIs(t, { HOME }), { code: "login", message: /Run "credhub login"/ });
  writeFileSync(join(HOME, ".credhub/config.json"), AccessToken);
  await refused(t, { HOME }, /config.json is damaged/);
});

test("settings as people paste them give the same login", async (t) => {
  const { environment, server } = await devServer(t);
  const ca = server.caCertificate;
  const bundle = join(temporaryFolder(), "cas.pem");
  writeFileSync(
    bundle,
    `\uFEFF# two CAs\r\n${(await loopbackCertificate()).certificate}${ca}`.replaceAll("\n", "\r\n"),
  );
  const variants = [
    { CREDHUB_SERVER: server.url.replace("https://", "") },
    { CREDHUB_SERVER: ` ${server.url}/api/\n` },
    { CREDHUB_SERVER: server.url.replace("https", "http") },
    { CREDHUB_SECRET: `${server.client.secret}\r\n`, CREDHUB_CLIENT: `${server.client.id}\n` },
    { CREDHUB_CA_CERT: ca.replaceAll("\n", "\\n") },
    { CREDHUB_CA_CERT: ca.replaceAll("\n", " ") },
    { CREDHUB_CA_CERT: ca.replaceAll("\n", "\r\n    ") },
    { CREDHUB_CA_CERT: bundle },
    { CREDHUB_USERNAME: "", CREDHUB_PROXY: "", CREDHUB_HTTP_TIMEOUT: " ", VAULT_ADDR: "" },
  ];
  for (const variant of variants) t.is((await whoIs(t, { ...environment, ...variant })).actor, "uaa-client:dev-client");

  await refused(
    t,
    { ...environment, CREDHUB_CA_CERT: "absent.pem" },
    /CREDHUB_CA_CERT names a file that cannot be read/,
  );
  await refused(t, { ...environment, CREDHUB_CA_CERT: ca.slice(0, 200) }, /holds no PEM certificate/);
  await refused(t, { ...environment, CREDHUB_SERVER: `"${server.url}"` }, /without quotes/);
  await refused(t, { ...environment, CREDHUB_HTTP_TIMEOUT: "soon" }, /CREDHUB_HTTP_TIMEOUT is not a duration/);
});

test("a router's 404 is not taken for a missing secret", async (t) => {
  const proxy = await faultProxy(t, (await devServer(t)).environment);
  const body = "404 Not Found: Requested route ('credhub.example.com') does not exist.";
  proxy.fault = ({ url }) => url.includes("/data") && { status: 404, body };

  await t.throwsAsync((await connect(t, proxy.environment)).read("/db"), { code: "bad_reply" });
});
