import "../support/shortcuts.js";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { startDevServer } from "../../src/dev-server/server.js";

export const compatFile = readFileSync(new URL("../fixtures/compat/credentials.json", import.meta.url), "utf8");

export const hiddenCredential =
  "The request could not be completed because the credential does not exist or you do not have sufficient authorization.";

/** The caller shares no code with the provider's client. A body that is a string is sent as it is. */
export function connect(server, { token = "", tls = {} } = {}) {
  const agent = new Agent({ keepAlive: true, ca: server.caCertificate, ...tls });
  async function send(method, path, body?, extraHeaders = {}) {
    const payload = body === undefined || typeof body === "string" ? body : JSON.stringify(body);
    const headers = {
      "content-type": "application/json",
      "content-length": Buffer.byteLength(payload ?? ""),
      ...(token && { authorization: `Bearer ${token}` }),
      ...extraHeaders,
    };
    const response = await new Promise((resolve, reject) => {
      request(server.url + path, { method, headers, agent }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const raw = await text(response);
    return { status: response.statusCode, raw, body: raw ? JSON.parse(raw) : undefined };
  }

  async function ok(method, path, body?) {
    const reply = await send(method, path, body);
    if (reply.status >= 300) throw new Error(`${method} ${path} gave ${reply.status}: ${reply.raw}`);
    return reply.body;
  }

  return {
    send,
    ok,
    set: (name, type, value, rest = {}) => ok("PUT", "/api/v1/data", { name, type, value, ...rest }),
    generate: (name, type, parameters = {}, rest = {}) =>
      ok("POST", "/api/v1/data", { name, type, parameters, ...rest }),
    regenerate: (name) => ok("POST", "/api/v1/regenerate", { name }),
    read: async (name, query = "") => (await ok("GET", `/api/v1/data?name=${encodeURIComponent(name)}${query}`)).data,
    find: async (query) => (await ok("GET", `/api/v1/data?${query}`)).credentials.map(({ name }) => name),
  };
}

export function requestToken(server, form, headers = {}) {
  return connect(server).send("POST", "/oauth/token", new URLSearchParams(form).toString(), {
    "content-type": "application/x-www-form-urlencoded",
    ...headers,
  });
}

export async function logIn(server, { id, secret } = server.client) {
  const { body } = await requestToken(server, {
    grant_type: "client_credentials",
    client_id: id,
    client_secret: secret,
  });
  return connect(server, { token: body.access_token });
}

/** The server stops with the test, and `api` is logged in as its built-in client. */
export async function start(t, options = {}) {
  const server = await startDevServer(options);
  t.teardown(() => server.close());
  return { server, api: await logIn(server) };
}

export function refused(t, reply, status, message) {
  t.is(reply.status, status, reply.raw);
  if (typeof message === "string") t.is(reply.body.error, message);
  else t.regex(reply.body.error, message);
}
