import { unescape as percentDecode } from "node:querystring";
import { authenticate } from "../auth/identities.js";
import { type OpenCall, ok, type Reply, type Routes } from "../call.js";
import { errors } from "../errors.js";
import { flag, jsonBody, mediaType, readObject } from "../request.js";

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

export const uaaRoutes: Routes<OpenCall> = {
  "POST /oauth/token": (call) => {
    const form = new URLSearchParams(
      mediaType(call) === "application/x-www-form-urlencoded" ? call.body.toString() : "",
    );
    const client = basicCredentials(call) ?? {
      id: form.get("client_id") ?? "",
      secret: form.get("client_secret") ?? "",
    };
    return ok(call.uaa.grant(client, form));
  },

  // Nothing is recorded: CredHub never asks UAA about revocation, so the token works until it expires.
  "DELETE /oauth/token/revoke/:jti": ({ request, uaa }) => {
    authenticate(request, uaa);
    return { status: 200 };
  },
};

function basicCredentials({ request }: OpenCall): { id: string; secret: string } | undefined {
  const encoded = /^basic (.+)$/i.exec(request.headers.authorization ?? "")?.[1];
  if (!encoded) return undefined;
  const [id = "", ...secret] = Buffer.from(encoded, "base64").toString().split(":");
  return { id: percentDecode(id), secret: percentDecode(secret.join(":")) };
}
