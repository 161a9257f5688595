import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "./fault-proxy.js";

/** Like a team's HTTP state server, this one asks for a password, and keeps a state and a lock for each path. */
export async function stateServer(t) {
  const backend = { states: new Map(), locks: new Map(), fault: (_request) => undefined };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    const answer = (status, text = "") => response.writeHead(status).end(text);
    const holder = backend.locks.get(pathname);
    if (request.headers.authorization !== `Basic ${btoa("team:team-password")}`) return answer(401);
    if (backend.fault(request)) return answer(backend.fault(request));
    if (request.method === "GET")
      return backend.states.has(pathname) ? answer(200, backend.states.get(pathname)) : answer(404);
    if (request.method === "LOCK" && holder) return answer(423, holder);
    if (request.method === "POST" && holder && JSON.parse(holder).ID !== searchParams.get("ID"))
      return answer(409, holder);
    if (request.method === "LOCK") backend.locks.set(pathname, body.toString());
    if (request.method === "UNLOCK") backend.locks.delete(pathname);
    if (request.method === "POST") backend.states.set(pathname, body);
    answer(200);
  });
  const url = `http://127.0.0.1:${await listen(t, server)}`;
  const credentials = { TF_HTTP_USERNAME: "team", TF_HTTP_PASSWORD: "team-password" };
  const addresses = {
    TF_HTTP_ADDRESS: `${url}/app`,
    TF_HTTP_LOCK_ADDRESS: `${url}/app`,
    TF_HTTP_UNLOCK_ADDRESS: `${url}/app`,
  };
  return Object.assign(backend, { url, credentials, environment: { ...credentials, ...addresses } });
}
