import test from "ava";
import { connect, hiddenCredential, logIn, refused, requestToken, start } from "./harness.js";

const cli = { client_id: "credhub_cli", client_secret: "" };
const userForm = ({ user }) => ({ ...cli, grant_type: "password", username: user.name, password: user.password });
const refresh = (server, refresh_token) => requestToken(server, { ...cli, grant_type: "refresh_token", refresh_token });
const claimsOf = (token) => JSON.parse(Buffer.from(token.split(".")[1], "base64url"));
const version = (server, token) => connect(server, { token }).send("GET", "/version");

test("a client may send its secret by Basic authentication, and gets no refresh token", async (t) => {
  const { server } = await start(t, { tokenSeconds: 90 });
  const authorization = `Basic ${btoa(`${server.client.id}:${server.client.secret}`)}`;
  const { body } = await requestToken(server, { grant_type: "client_credentials" }, { authorization });

  t.like(body, { token_type: "bearer", expires_in: 90, refresh_token: undefined });
  t.like(claimsOf(body.access_token), {
    jti: body.jti,
    grant_type: "client_credentials",
    client_id: server.client.id,
    scope: ["credhub.read", "credhub.write"],
  });
});

test("wrong credentials and grants are refused as UAA refuses them", async (t) => {
  const { server } = await start(t);
  const client = { grant_type: "client_credentials", client_id: server.client.id, client_secret: server.client.secret };

  for (const [form, status, error] of [
    [{ ...client, client_secret: "wrong" }, 401, "unauthorized"],
    [{ ...client, client_id: "nobody" }, 401, "unauthorized"],
    [{ ...client, ...cli }, 401, "invalid_client"],
    [{ ...client, grant_type: "implicit" }, 400, "unsupported_grant_type"],
    [{ ...userForm(server), password: "wrong" }, 401, "unauthorized"],
    [{ ...userForm(server), username: "nobody" }, 401, "unauthorized"],
  ]) {
    refused(t, await requestToken(server, form), status, error);
  }
});

test("an expired token gets the exact reply that clients renew on, and a refresh keeps the user", async (t) => {
  const { server } = await start(t);
  const { body: first } = await requestToken(server, userForm(server));
  server.expireTokens();
  const expired = await version(server, first.access_token);
  const { body: second } = await refresh(server, first.refresh_token);

  t.is(expired.status, 401);
  t.deepEqual(expired.body, { error: "access_token_expired", error_description: "Access token expired" });
  t.is((await version(server, second.access_token)).status, 200);
  t.like(claimsOf(second.access_token), { grant_type: "password", user_id: claimsOf(first.access_token).user_id });
});

test("a token expires by its age", async (t) => {
  const { api } = await start(t, { tokenSeconds: -1 });

  refused(t, await api.send("GET", "/version"), 401, "access_token_expired");
});

test("an expired refresh token is invalid", async (t) => {
  const { server } = await start(t);
  const { body } = await requestToken(server, userForm(server));
  server.expireTokens({ refreshTokens: true });

  refused(t, await refresh(server, body.refresh_token), 401, "invalid_token");
});

test("a token is good only on its own server and for its own purpose", async (t) => {
  const [{ server }, { server: other }] = await Promise.all([start(t), start(t)]);
  const { body } = await requestToken(server, userForm(server));

  refused(t, await version(other, body.access_token), 401, "invalid_token");
  refused(t, await version(server, body.refresh_token), 401, "invalid_token");
  refused(t, await version(server, "not-a-token"), 401, "invalid_token");
  refused(t, await refresh(server, body.access_token), 401, "invalid_token");
});

test("a client certificate logs in as its own actor", async (t) => {
  const { server, api } = await start(t);
  await api.set("/app/a", "value", "v");
  const { certificate, privateKey, actor } = await server.issueClientCertificate([
    { path: "/app/*", operations: ["read"] },
  ]);
  const app = connect(server, { tls: { cert: certificate, key: privateKey } });

  t.regex(actor, /^mtls-app:[0-9a-f-]{36}$/);
  t.like(await app.read("/app/a"), [{ value: "v" }]);
  refused(
    t,
    await app.send("PUT", "/api/v1/data", { name: "/app/a", type: "value", value: "w" }),
    403,
    hiddenCredential,
  );
});

test("a client certificate from another CA ends the connection", async (t) => {
  const [{ server }, { server: other }] = await Promise.all([start(t), start(t)]);
  const { certificate, privateKey } = await other.issueClientCertificate();

  await t.throwsAsync(connect(server, { tls: { cert: certificate, key: privateKey } }).send("GET", "/version"));
});

test("an added client can log in, and its id cannot be added twice", async (t) => {
  const { server } = await start(t);
  const added = await logIn(server, server.addClient("ci"));

  t.is((await added.send("GET", "/version")).status, 200);
  t.throws(() => server.addClient("ci"), { message: /exists already/ });
});
