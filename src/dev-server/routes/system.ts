import { type OpenCall, ok, type Reply, type Routes } from "../call.js";
import { errors } from "../errors.js";
import { jsonBody } from "../request.js";
import { flag, readObject } from "../shape.js";

/** The server imitates the API of this release. The `credhub` CLI turns features on by this number. */
const apiVersion = "2.13.0";

export const versionRoutes: Routes = {
  "GET /version": () => ok({ version: apiVersion }),
};

export const openRoutes: Routes<OpenCall> = {
  // The Host header keeps a client that came through a proxy on that proxy when it logs in.
  "GET /info": ({ request }) =>
    ok({ "auth-server": { url: `https://${request.headers.host}` }, app: { name: "CredHub" } }),

  "GET /health": () => ok({ status: "UP" }),

  "GET /management": (call) => manage(call, () => call.management.readOnly),

  "POST /management": (call) =>
    manage(call, () => readObject({ read_only_mode: flag }, jsonBody(call)).read_only_mode ?? false),
};

function manage({ request, management }: OpenCall, readOnly: () => boolean): Reply {
  if (request.socket.remoteAddress !== request.socket.localAddress) throw errors.remoteAddress();
  management.readOnly = readOnly();
  return ok({ read_only_mode: management.readOnly });
}
