import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { freePort, start, temporaryFolder, until } from "./process.js";

/** A real `vault server -dev` listens on loopback until this process ends. */
export async function startVault({ tls = false } = {}) {
  const [port, token, folder] = [await freePort(), `root-${randomUUID()}`, temporaryFolder()];
  const mode = tls ? ["-dev-tls", `-dev-tls-cert-dir=${folder}`] : ["-dev"];
  const options = [
    "-dev-no-store-token",
    `-dev-root-token-id=${token}`,
    `-dev-listen-address=127.0.0.1:${port}`,
    "-log-level=error",
  ];
  const { child, printed } = start("vault", ["server", ...mode, ...options]);
  process.on("exit", () => child.kill("SIGKILL"));
  await printed(/Root Token/);
  for (const handle of [child, child.stdout, child.stderr]) handle.unref();

  const url = `${tls ? "https" : "http"}://127.0.0.1:${port}`;
  const ca = tls ? readFileSync(join(folder, "vault-ca.pem"), "utf8") : undefined;
  return administer({ url, token, ca });
}

/** The token must be allowed to do anything on the server, because tests set the server up with it. */
async function administer({ url, token, ca }) {
  const located = { VAULT_ADDR: url, ...(ca ? { VAULT_CACERT_BYTES: ca } : {}) };

  async function api(method, path, body = undefined) {
    const sending = (url.startsWith("https:") ? tlsRequest : plainRequest)(`${url}/v1/${path}`, {
      method,
      ca,
      agent: false,
      headers: { "x-vault-token": token },
    });
    const [reply] = await once(sending.end(body && JSON.stringify(body)), "response");
    const answer = await text(reply);
    if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${answer}`);
    return answer && JSON.parse(answer);
  }

  /** A new mount refuses requests for a moment. */
  const ready = (mount) => until(() => api("GET", `${mount}/config`).catch(() => false));
  // A wrong address or token fails here, where waiting for the mount would never end.
  await api("GET", "sys/mounts/secret/tune");
  await ready("secret");

  /** `rules` maps a path to its capabilities. */
  async function policy(rules) {
    const name = `policy-${randomUUID()}`;
    const path = Object.fromEntries(
      Object.entries(rules).map(([pattern, capabilities]) => [pattern, { capabilities }]),
    );
    await api("PUT", `sys/policies/acl/${name}`, { policy: JSON.stringify({ path }) });
    return name;
  }

  /** The variables hold a token that has exactly these rules, and not even the default policy. */
  async function as(rules, tokenOptions = {}) {
    const { auth } = await api("POST", "auth/token/create", {
      policies: [await policy(rules)],
      no_default_policy: true,
      ...tokenOptions,
    });
    return { ...located, VAULT_TOKEN: auth.client_token };
  }

  return {
    url,
    located,
    environment: { ...located, VAULT_TOKEN: token },
    api,
    ready,
    policy,
    as,
  };
}

function outsideVault({ VAULT_TEST_ADDR, VAULT_TEST_TOKEN, VAULT_TEST_CACERT }) {
  if (!VAULT_TEST_TOKEN) throw new Error("VAULT_TEST_ADDR is set, so set VAULT_TEST_TOKEN too.");
  const ca = VAULT_TEST_CACERT ? readFileSync(VAULT_TEST_CACERT, "utf8") : undefined;
  return administer({ url: new URL(VAULT_TEST_ADDR).origin, token: VAULT_TEST_TOKEN, ca });
}

let starting;

export function sharedVault() {
  starting ??= process.env.VAULT_TEST_ADDR ? outsideVault(process.env) : startVault();
  return starting;
}
