import { once } from "node:events";
import { request } from "node:https";
import { text } from "node:stream/consumers";

/** These requests reach CredHub's API without the provider's client in between. */
export async function rawCredhub({ CREDHUB_SERVER, CREDHUB_CLIENT, CREDHUB_SECRET, CREDHUB_CA_CERT }) {
  async function send(method, url, headers = {}, body = undefined) {
    const [reply] = await once(
      request(url, { method, headers, ca: CREDHUB_CA_CERT, agent: false }).end(body),
      "response",
    );
    const answer = await text(reply);
    if (reply.statusCode >= 300) throw new Error(`${method} ${url}: ${reply.statusCode} ${answer}`);
    return answer && JSON.parse(answer);
  }
  const uaa = (await send("GET", `${CREDHUB_SERVER}/info`))["auth-server"].url;
  const form = new URLSearchParams({
    grant_type: "client_credentials",
    client_id: CREDHUB_CLIENT,
    client_secret: CREDHUB_SECRET,
  });
  const token = await send(
    "POST",
    `${uaa}/oauth/token`,
    { "content-type": "application/x-www-form-urlencoded" },
    String(form),
  );
  const headers = { authorization: `Bearer ${token.access_token}`, "content-type": "application/json" };
  return (method, path, body = undefined) => send(method, CREDHUB_SERVER + path, headers, body && JSON.stringify(body));
}
