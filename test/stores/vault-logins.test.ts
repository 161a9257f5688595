import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import test from "ava";
import aws4 from "aws4";
import { generate } from "../../src/secrets/generators/generate.js";
import { readEach } from "../../src/stores/bulk.js";
import { anHour, steeredTime } from "../http/harness.js";
import { steeredDate } from "../support/date.js";
import { faultProxy, listen, onceOn } from "../support/fault-proxy.js";
import { cli, temporaryFolder, until } from "../support/process.js";
import { connect } from "../support/stores.js";
import { startVault } from "../support/vault.js";

const vault = await startVault({ tls: true });
const token_policies = [await vault.policy({ "secret/data/db": ["read"] })];
await vault.api("POST", "secret/data/db", { data: { value: "it works" } });

const keys = generateKeyPairSync("rsa", { modulusLength: 2048 });
const publicKey = keys.publicKey.export({ type: "spki", format: "pem" });

function jwt(claims) {
  const body = [
    { alg: "RS256", typ: "JWT" },
    {
      iat: Math.floor(Date.now() / 1000),
      exp: Math.floor(Date.now() / 1000) + 3600,
      aud: ["vault"],
      iss: "kubernetes/serviceaccount",
      ...claims,
    },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${body}.${sign("sha256", Buffer.from(body), keys.privateKey).toString("base64url")}`;
}

function file(content, name = "file", folder = temporaryFolder()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

async function enable(type) {
  const mount = `${type}-${randomUUID()}`;
  await vault.api("POST", `sys/auth/${mount}`, { type });
  const post = (path, body) => vault.api("POST", `auth/${mount}/${path}`, body);
  return { mount, post, variables: { ...vault.located, VAULT_AUTH_MOUNT: mount } };
}

async function approle(options = {}) {
  const { post, variables } = await enable("approle");
  await post("role/app", { token_policies, role_id: "app-id", ...options });
  return {
    ...variables,
    VAULT_ROLE_ID: "app-id",
    VAULT_SECRET_ID: (await post("role/app/secret-id", {})).data.secret_id,
  };
}

const valueIn = async (store) => (await store.read("/secret/db")).value.reveal();
const readWith = async (t, variables, args = {}) => valueIn(await connect(t, variables, args));
const works = async (t, variables, args = {}) => t.is(await readWith(t, variables, args), "it works");
const fails = (t, variables, code, message, args = {}) =>
  t.throwsAsync(readWith(t, variables, args), { code, message });
const logins = (proxy) => proxy.requests.filter(({ url }) => url.includes("/login")).length;

test("a token comes from a variable, a file or the CLI's saved login, however it was pasted", async (t) => {
  const { VAULT_TOKEN, VAULT_CACERT_BYTES: ca } = vault.environment;
  const HOME = temporaryFolder();
  file(`${VAULT_TOKEN}\n`, ".vault-token", HOME);
  const variants = [
    { VAULT_TOKEN: `${VAULT_TOKEN}\r\n` },
    { VAULT_TOKEN: "", VAULT_TOKEN_FILE: file(`\uFEFF${VAULT_TOKEN}\r\n`) },
    { VAULT_TOKEN: "", HOME },
    { VAULT_ADDR: vault.url.replace("https://", "") },
    { VAULT_ADDR: `${vault.url}/` },
    { VAULT_ADDR: `${vault.url}/ui/vault/secrets` },
    { VAULT_CACERT_BYTES: ca.replaceAll("\n", "\\n") },
    { VAULT_CACERT_BYTES: "", VAULT_CACERT: file(ca.replaceAll("\n", "\r\n")) },
    { VAULT_CACERT_BYTES: "", VAULT_CAPATH: join(file(ca), "..") },
    { VAULT_CACERT_BYTES: "", VAULT_SKIP_VERIFY: "1" },
    { VAULT_TLS_SERVER_NAME: "localhost", VAULT_NAMESPACE: "", VAULT_CLIENT_TIMEOUT: "60", CREDHUB_SERVER: "" },
  ];
  for (const variant of variants) await works(t, { ...vault.environment, ...variant });

  await fails(
    t,
    { ...vault.environment, VAULT_CACERT_BYTES: "", VAULT_SKIP_VERIFY: "false" },
    "untrusted",
    /VAULT_CACERT/,
  );
  await fails(t, { ...vault.environment, VAULT_SKIP_VERIFY: "maybe" }, "settings", /must be "true" or "false"/);
  await fails(t, { ...vault.environment, VAULT_TLS_SERVER_NAME: "other.example" }, "untrusted", /another host name/);
  await fails(t, { ...vault.located, VAULT_TOKEN_FILE: file("\n") }, "settings", /VAULT_TOKEN_FILE\) is empty/);
  await fails(t, { ...vault.environment, VAULT_TOKEN: "stale" }, "login", /does not know the token from VAULT_TOKEN/);
  await fails(
    t,
    { ...vault.located, VAULT_TOKEN_FILE: file(Buffer.from("\uFEFFtoken", "utf16le")) },
    "settings",
    /not UTF-8/,
  );
});

test("a token goes only to the server that it came with", async (t) => {
  const { VAULT_TOKEN, VAULT_CACERT_BYTES } = vault.environment;
  const other = await faultProxy(t, vault.environment);
  const HOME = temporaryFolder();
  file(VAULT_TOKEN, ".vault-token", HOME);
  const block = { vault: { address: other.environment.VAULT_ADDR } };

  await fails(t, { ...vault.environment, HOME }, "settings", /VAULT_ADDR names another server/, block);
  await fails(t, { ...vault.environment, BAO_ADDR: other.environment.VAULT_ADDR }, "settings", /Set BAO_TOKEN/, block);

  t.deepEqual(other.requests, []);
  await works(t, { BAO_ADDR: vault.url, BAO_TOKEN: VAULT_TOKEN, BAO_CACERT_BYTES: VAULT_CACERT_BYTES });
  await works(t, { VAULT_TOKEN, VAULT_CACERT_BYTES }, { vault: { address: vault.url } });
});

test("beside BAO_ADDR, a VAULT_ variable stands in for an unset BAO_ one", async (t) => {
  const proxy = await faultProxy(t, vault.environment);
  const { VAULT_ADDR: BAO_ADDR, ...others } = proxy.environment;
  const namespaces = () => [...new Set(proxy.requests.splice(0).map(({ headers }) => headers["x-vault-namespace"]))];

  await works(t, { BAO_ADDR, ...others, VAULT_NAMESPACE: "team" });
  t.deepEqual(namespaces(), ["team"]);
  await works(t, { BAO_ADDR, ...others, VAULT_NAMESPACE: "team", BAO_NAMESPACE: "" });
  t.deepEqual(namespaces(), [undefined]);
  await works(t, { BAO_ADDR, ...others, VAULT_TOKEN: "stale", BAO_TOKEN_FILE: file(others.VAULT_TOKEN) });
});

test("the token helper that the CLI's configuration names is run, and its output is never shown", async (t) => {
  const HOME = temporaryFolder();
  const helper = join(HOME, "my helper; $(exit 1)");
  const script = (text) => writeFileSync(helper, `#!/bin/sh\n${text}\n`, { mode: 0o700 });
  file(`# token_helper = "/retired"\r\ntoken_helper = "${helper}" // ours\r\n`, ".vault", HOME);
  file("stale", ".vault-token", HOME);
  const { VAULT_TOKEN, VAULT_CACERT_BYTES } = vault.environment;

  script(`[ "$* $VAULT_ADDR" = "get ${vault.url}" ] && echo ${VAULT_TOKEN}`);
  await works(t, { ...vault.located, HOME });
  await works(t, { VAULT_CACERT_BYTES, HOME }, { vault: { address: vault.url } });
  await works(t, { ...vault.located, VAULT_CONFIG_PATH: file(JSON.stringify({ token_helper: helper })) });
  const elsewhere = { VAULT_ADDR: (await faultProxy(t, vault.environment)).environment.VAULT_ADDR, HOME };
  await fails(t, elsewhere, "settings", /names another server/, { vault: { address: vault.url } });

  script("echo canary; echo canary >&2; exit 3");
  const { message } = await fails(t, { ...vault.located, HOME }, "login", /token helper .* failed \(3\)/);
  t.false(message.includes("canary"));
  script("true");
  await fails(t, { ...vault.located, HOME }, "login", /has no token/);
});

/** OpenBao does not say "invalid token" when it refuses a token, so this fault takes those words out of each reply. */
const bareDenials = () => (reply) => ({ ...reply, body: reply.body.replace("invalid token", "") });

test("a revoked token that gets a bare denial is replaced or explained, and a real denial is neither", async (t) => {
  const variables = await approle({ token_no_default_policy: true });
  const proxy = Object.assign(await faultProxy(t, variables), { fault: bareDenials });
  const store = await connect(t, proxy.environment);
  await store.server.connect();
  await vault.api("POST", `sys/leases/revoke-prefix/auth/${variables.VAULT_AUTH_MOUNT}`, { sync: true });

  t.is(await valueIn(store), "it works");
  await t.throwsAsync(store.read("/secret/other"), { code: "forbidden" });
  t.is(logins(proxy), 2);

  const given = Object.assign(await faultProxy(t, await vault.as({ "secret/data/db": ["read"] })), {
    fault: bareDenials,
  });
  const withToken = await connect(t, given.environment);
  t.is(await valueIn(withToken), "it works");
  await vault.api("POST", "auth/token/revoke", { token: given.environment.VAULT_TOKEN });
  await t.throwsAsync(valueIn(withToken), { code: "login", message: /revoked/ });
});

test("a bulk read finishes on tokens that have few uses, and none is used too often", async (t) => {
  const policies = [await vault.policy({ "secret/data/many/*": ["read"] })];
  const proxy = await faultProxy(t, await approle({ token_num_uses: 20, token_policies: policies }));
  const store = await connect(t, proxy.environment);
  const names = Array.from({ length: 110 }, (_, index) => `/secret/many/${index}`);

  await readEach(names, (name) => t.throwsAsync(store.read(name), { code: "not_found" }));

  t.is(logins(proxy), 6);
  t.is(proxy.requests.filter(({ url }) => url.includes("/data/")).length, names.length);
});

test("the namespace goes with every request, the login included", async (t) => {
  const proxy = await faultProxy(t, await approle());
  await works(t, { ...proxy.environment, VAULT_NAMESPACE: "team/a" });
  t.deepEqual([...new Set(proxy.requests.map(({ headers }) => headers["x-vault-namespace"]))], ["team/a"]);
});

test("approle: arguments win over an ambient token, and a wrong secret ID is explained", async (t) => {
  const variables = await approle();
  const store = await connect(
    t,
    { ...variables, VAULT_TOKEN: vault.environment.VAULT_TOKEN },
    { vault: { role_id: "app-id" } },
  );

  t.like(await store.server.identity(), { method: "approle", policies: ["default", ...token_policies] });
  await fails(
    t,
    { ...variables, VAULT_SECRET_ID: "wrong" },
    "login",
    /invalid role or secret ID.*Check .*VAULT_SECRET_ID/,
  );
});

test("userpass: a wrong password is tried once, however many reads wait", async (t) => {
  const { post, variables } = await enable("userpass");
  await post("users/ops", { password: " p&ss ", token_policies });
  const proxy = await faultProxy(t, { ...variables, VAULT_USERNAME: "ops", VAULT_PASSWORD: "wrong" });
  const store = await connect(t, proxy.environment);

  for (let round = 0; round < 3; round++)
    await Promise.all([1, 2, 3].map((n) => t.throwsAsync(store.read(`/secret/${n}`), { code: "login" })));

  t.is(logins(proxy), 1);
  await works(t, { ...variables, VAULT_USERNAME: "ops", VAULT_PASSWORD: " p&ss \n" });
});

test("jwt: the file is read again when the token is revoked mid-run", async (t) => {
  const { mount, post, variables } = await enable("jwt");
  await post("config", { jwt_validation_pubkeys: [publicKey] });
  await post("role/ci", { role_type: "jwt", user_claim: "sub", bound_audiences: ["vault"], token_policies });
  const VAULT_JWT_FILE = file(`${jwt({ sub: "first" })}\n`);
  const store = await connect(t, { ...variables, VAULT_ROLE: "ci", VAULT_JWT_FILE });
  await store.server.connect();

  writeFileSync(VAULT_JWT_FILE, jwt({ sub: "second" }));
  await vault.api("POST", `sys/leases/revoke-prefix/auth/${mount}`, { sync: true });

  t.is(await valueIn(store), "it works");
  t.regex((await store.server.identity()).actor, /second$/);
});

test("kubernetes: the service account's token is reviewed by the cluster", async (t) => {
  const username = "system:serviceaccount:ci:terraform";
  const cluster = createServer((_request, response) =>
    response.end(
      JSON.stringify({ status: { authenticated: true, user: { username, uid: "1" }, audiences: ["vault"] } }),
    ),
  );
  const { post, variables } = await enable("kubernetes");
  await post("config", {
    kubernetes_host: `http://127.0.0.1:${await listen(t, cluster)}`,
    pem_keys: [publicKey],
    disable_local_ca_jwt: true,
    kubernetes_ca_cert: vault.located.VAULT_CACERT_BYTES,
  });
  await post("role/ci", {
    bound_service_account_names: ["terraform"],
    bound_service_account_namespaces: ["ci"],
    audience: "vault",
    token_policies,
  });
  const account = (name) =>
    file(jwt({ sub: username, "kubernetes.io": { namespace: "ci", serviceaccount: { name, uid: "1" } } }));
  const login = { ...variables, VAULT_AUTH_METHOD: "kubernetes", VAULT_ROLE: "ci" };

  await works(t, { ...login, VAULT_JWT_FILE: account("terraform") });
  await fails(t, { ...login, VAULT_JWT_FILE: account("other") }, "login", /service account name not authorized/);
});

test("cert: the TLS client certificate logs in", async (t) => {
  const { certificate, private_key } = await generate({
    type: "certificate",
    parameters: { common_name: "ci", self_sign: true, extended_key_usage: ["client_auth"] },
  });
  const { post, variables } = await enable("cert");
  await post("certs/ci", { certificate, token_policies });

  await works(t, {
    ...variables,
    VAULT_AUTH_METHOD: "cert",
    VAULT_CLIENT_CERT: file(certificate),
    VAULT_CLIENT_KEY: file(private_key),
  });
  await fails(t, { ...variables, VAULT_AUTH_METHOD: "cert" }, "settings", /Set VAULT_CLIENT_CERT/);
});

/** This stand-in for STS has made-up keys, and checks each signature. */
async function sts(t) {
  const identities = {
    AMBIENT: { secretAccessKey: "made-up-1", arn: "arn:aws:iam::123456789012:user/runner" },
    ASSUMED: { secretAccessKey: "made-up-2", arn: "arn:aws:sts::123456789012:assumed-role/deploy/session" },
  };
  const calls = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const form = new URLSearchParams(body);
    const [, accessKeyId, signedNames] = /Credential=(\w+).*SignedHeaders=([^,]+)/.exec(request.headers.authorization);
    const { secretAccessKey, arn } = identities[accessKeyId];
    const headers = Object.fromEntries(signedNames.split(";").map((name) => [name, request.headers[name]]));
    const signer = new aws4.RequestSigner(
      { service: "sts", region: "us-east-1", method: "POST", path: "/", headers, body, doNotModifyHeaders: true },
      { accessKeyId, secretAccessKey },
    );
    signer.datetime = request.headers["x-amz-date"];
    const action = form.get("Action");
    calls.push(`${action} as ${accessKeyId}`);
    const answer = (status, xml) => response.writeHead(status, { "content-type": "text/xml" }).end(xml);
    if (!request.headers.authorization.endsWith(signer.signature()) || form.get("RoleArn")?.endsWith("/forbidden")) {
      return answer(
        403,
        "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>",
      );
    }
    const result =
      action === "AssumeRole"
        ? "<Credentials><AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>made-up-2</SecretAccessKey><SessionToken>s</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>"
        : `<Arn>${arn}</Arn><UserId>id:session</UserId><Account>123456789012</Account>`;
    answer(
      200,
      `<${action}Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><${action}Result>${result}</${action}Result></${action}Response>`,
    );
  });
  return { calls, url: `http://127.0.0.1:${await listen(t, server)}` };
}

test("aws: the role is assumed before anything else, and a refusal never falls back", async (t) => {
  const { url, calls } = await sts(t);
  const { post, variables } = await enable("aws");
  await post("config/client", {
    sts_endpoint: url,
    iam_endpoint: url,
    sts_region: "us-east-1",
    access_key: "UNUSED",
    secret_key: "made-up",
    iam_server_id_header_value: "vault.example",
  });
  const bound_iam_principal_arn = ["arn:aws:iam::123456789012:role/deploy", "arn:aws:iam::123456789012:user/runner"];
  await post("role/ci", { auth_type: "iam", resolve_aws_unique_ids: false, bound_iam_principal_arn, token_policies });
  const login = {
    ...variables,
    VAULT_AUTH_METHOD: "aws",
    VAULT_ROLE: "ci",
    VAULT_AWS_HEADER_VALUE: "vault.example",
    AWS_ENDPOINT_URL_STS: url,
  };
  // The login goes through the built command, so that the SDK sees only the test's environment.
  const doctor = async (env) => (await cli(["doctor", "--name", "/secret/db"], { env: { ...login, ...env } })).stdout;
  const ambient = { AWS_ACCESS_KEY_ID: "AMBIENT", AWS_SECRET_ACCESS_KEY: "made-up-1" };
  const role = (name) => ({ ...ambient, VAULT_AWS_ROLE_ARN: `arn:aws:iam::123456789012:role/${name}` });

  t.regex(
    await doctor({
      AWS_SHARED_CREDENTIALS_FILE: file("[default]\naws_access_key_id = AMBIENT\naws_secret_access_key = made-up-1\n"),
    }),
    /^ok +read/m,
  );
  t.deepEqual([...new Set(calls.splice(0))], ["GetCallerIdentity as AMBIENT"]);
  t.regex(await doctor(role("deploy")), /^ok +read/m);
  t.deepEqual([...new Set(calls.splice(0))], ["AssumeRole as AMBIENT", "GetCallerIdentity as ASSUMED"]);
  t.regex(await doctor(role("forbidden")), /^failed +login +The AWS role .* could not be assumed \(AccessDenied\)/m);
  t.deepEqual([...new Set(calls.splice(0))], ["AssumeRole as AMBIENT"]);
  t.regex(await doctor({}), /^failed +login +No AWS credentials/m);
});

test.serial("a token that is given is renewed while nothing else happens", async (t) => {
  const given = await vault.as({ "secret/data/db": ["read"] }, { ttl: "1h", no_default_policy: false });
  const expiry = async () =>
    Date.parse((await vault.api("POST", "auth/token/lookup", { token: given.VAULT_TOKEN })).data.expire_time);
  const firstExpiry = await expiry();
  const proxy = await faultProxy(t, given);
  const store = await connect(t, proxy.environment);
  // The first look-up of the token's lifetime fails, and must be made again.
  proxy.fault = onceOn(({ url }) => url.endsWith("lookup-self"), { status: 400 });
  const [{ limits: timers }, advanceDate] = [steeredTime(t), steeredDate(t)];
  await store.server.connect();
  await until(() => timers.length === 1);
  const [renewal] = timers;
  t.true(renewal.milliseconds <= anHour / 2);

  advanceDate(renewal.milliseconds);
  renewal.expire();
  await until(() => proxy.requests.some(({ url }) => url.endsWith("renew-self")));

  t.is(await valueIn(store), "it works");
  t.true((await expiry()) > firstExpiry);
  t.is(timers.length, 2, "The next renewal has a timer too.");
});

test.serial("a renewal that meets an outage is tried again, and the token stays in use", async (t) => {
  const given = await vault.as({ "secret/data/db": ["read"] }, { ttl: "1h", no_default_policy: false });
  const proxy = await faultProxy(t, given);
  const isRenewal = ({ url }) => url.endsWith("renew-self");
  const store = await connect(t, proxy.environment);
  const [{ limits: timers }, advanceDate] = [steeredTime(t), steeredDate(t)];
  await store.server.connect();
  await until(() => timers.length === 1);
  // This wait is past the deadline, so the transport gives up at once, and remembers an outage.
  proxy.fault = (request) => isRenewal(request) && { status: 503, headers: { "retry-after": "86400" } };

  advanceDate(timers[0].milliseconds);
  t.is(await valueIn(store), "it works");
  t.true(proxy.requests.some(isRenewal));
  proxy.fault = () => undefined;

  await until(() => timers.length === 2);
  t.true(timers[1].milliseconds > anHour / 3, "With no further request, the token was renewed for another hour.");
});

test("a login can have another namespace than the secrets", async (t) => {
  const proxy = await faultProxy(t, await approle());
  const inTeam = { ...proxy.environment, VAULT_NAMESPACE: "team" };
  // This server has no namespaces, so the proxy hides the method from all but the root.
  proxy.fault = ({ url, headers }) =>
    url.includes("/auth/") && headers["x-vault-namespace"] && { status: 403, body: "permission denied" };

  await fails(t, inTeam, "login", /in the namespace "team".*set VAULT_AUTH_NAMESPACE/);
  await fails(t, inTeam, "login", /in the namespace "other"/, { vault: { auth_namespace: "other" } });
  const store = await connect(t, { ...inTeam, VAULT_AUTH_NAMESPACE: "/" });

  t.is(await valueIn(store), "it works");
  t.is(proxy.requests.at(-1).headers["x-vault-namespace"], "team");
  t.is((await store.server.identity()).actor.split("-")[0], "approle");
});

test("BAO_TOKEN_PATH takes the place of the saved token, even if its file is missing", async (t) => {
  const { VAULT_TOKEN, VAULT_ADDR: BAO_ADDR, VAULT_CACERT_BYTES } = vault.environment;
  const HOME = temporaryFolder();
  const openBao = { BAO_ADDR, VAULT_CACERT_BYTES, HOME };

  file("of another server", ".vault-token", HOME);
  await works(t, { ...openBao, BAO_TOKEN_PATH: file(`${VAULT_TOKEN}\n`) });
  file(VAULT_TOKEN, ".vault-token", HOME);
  await fails(t, { ...openBao, BAO_TOKEN_PATH: join(HOME, "absent") }, "settings", /BAO_TOKEN_PATH names a file/);
  await works(t, { ...vault.located, HOME, BAO_TOKEN_PATH: file("of another server") });
});

test("a token that cannot be renewed is replaced by a new login", async (t) => {
  const proxy = await faultProxy(t, await approle({ token_ttl: "3s", token_type: "batch" }));
  const store = await connect(t, proxy.environment);
  await store.server.connect();
  // Only the first token is short, because a busy machine might let the next one expire before its first use.
  await vault.api("POST", `auth/${proxy.environment.VAULT_AUTH_MOUNT}/role/app`, { token_ttl: "1h" });

  await sleep(4000);

  t.is(await valueIn(store), "it works");
  t.true(logins(proxy) >= 2);
});
