// These tests replay the requests that the `credhub` CLI's source sends, with its quirks. They do not run the CLI.
import test from "ava";
import { compatFile, connect, requestToken, start } from "./harness.js";

const query = (parameters) => `?${new URLSearchParams(parameters)}`;
const get = async (api, name) => (await api.ok("GET", `/api/v1/data${query({ current: "true", name })}`)).data[0];

async function logInAsCli(server, form) {
  const info = await connect(server).ok("GET", "/info");
  const uaa = { ...server, url: info["auth-server"].url };
  await connect(uaa).ok("GET", "/info");
  const { body } = await requestToken(uaa, { response_type: "token", ...form }, { accept: "application/json" });
  return { token: body.access_token, api: connect(server, { token: body.access_token }) };
}

test("login as a client reaches a version that unlocks metadata and permissions", async (t) => {
  const { server } = await start(t);
  const { id, secret } = server.client;
  const { api } = await logInAsCli(server, { grant_type: "client_credentials", client_id: id, client_secret: secret });

  t.regex((await api.ok("GET", "/version")).version, /^2\.([6-9]|\d\d)\.\d+$/);
});

test("login with a password, then logout by the token's jti", async (t) => {
  const { server } = await start(t);
  const { name: username, password } = server.user;
  const { api, token } = await logInAsCli(server, {
    grant_type: "password",
    client_id: "credhub_cli",
    client_secret: "",
    username,
    password,
  });
  const { jti } = JSON.parse(Buffer.from(token.split(".")[1], "base64url"));

  t.like(await api.set("/a", "value", "v"), { value: "v" });
  t.is(typeof jti, "string");
  t.is((await api.send("DELETE", `/oauth/token/revoke/${jti}`)).status, 200);
  t.is((await connect(server).send("DELETE", `/oauth/token/revoke/${jti}`)).status, 401);
});

test("set sends unused parts as empty text, and get reads the first current version", async (t) => {
  const { api } = await start(t, { load: compatFile });
  const { certificate, ca } = (await get(api, "/compat/certificate/typical")).value;
  await api.set("c", "certificate", { ca: "", ca_name: "/compat/certificate/ca", certificate, private_key: "" });
  await api.set("k", "rsa", { public_key: "public", private_key: "" });

  t.deepEqual((await get(api, "c")).value, { ca, certificate, private_key: null });
  t.deepEqual((await get(api, "k")).value, { public_key: "public", private_key: null });
});

test("generate sends overwrite, and regenerate carries the metadata over", async (t) => {
  const { api } = await start(t);
  const request = { name: "u", type: "user", parameters: {}, value: { username: "app" }, metadata: { owner: "web" } };
  const first = await api.ok("POST", "/api/v1/data", { ...request, overwrite: true });
  t.is((await api.ok("POST", "/api/v1/data", { ...request, overwrite: false })).id, first.id);

  const { metadata } = await get(api, "u");
  const second = await api.ok("POST", "/api/v1/data", { name: "u", regenerate: true, metadata });
  t.like(second, { metadata: { owner: "web" }, value: { username: "app" } });
  t.not(second.value.password, first.value.password);
});

test("delete by path finds the names, then deletes each", async (t) => {
  const { api } = await start(t);
  for (const name of ["/team/a+b", "/team/c/d", "/other"]) await api.set(name, "value", "v");
  for (const name of await api.find("path=%2Fteam")) await api.ok("DELETE", `/api/v1/data${query({ name })}`);

  t.deepEqual(await api.find("path="), ["/other"]);
});

test("set-permission posts after a 404 with a JSON body, and puts after a 200", async (t) => {
  const { api } = await start(t);
  const target = { actor: "uaa-client:ci", path: "/team/*" };
  const lookUp = () => api.send("GET", `/api/v2/permissions${query(target)}`);

  const absent = await lookUp();
  t.deepEqual([absent.status, Object.keys(absent.body)], [404, ["error"]]);
  await api.ok("POST", "/api/v2/permissions", { ...target, operations: ["read"] });
  const { uuid } = (await lookUp()).body;
  await api.ok("PUT", `/api/v2/permissions/${uuid}`, { ...target, operations: ["write"] });

  t.deepEqual(await api.ok("DELETE", `/api/v2/permissions/${uuid}`), { ...target, operations: ["write"], uuid });
});

test("export asks for a certificate with a trailing slash, and curl sends null with a GET", async (t) => {
  const { api } = await start(t, { load: compatFile });
  const reply = await api.ok("GET", `/api/v1/certificates/${query({ name: "/compat/certificate/typical" })}`, "null");

  t.deepEqual(Object.keys(reply), ["certificates"]);
  t.deepEqual(
    reply.certificates.map(({ signed_by }) => signed_by),
    ["/compat/certificate/ca"],
  );
});
