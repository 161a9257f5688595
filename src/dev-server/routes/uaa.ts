import { unescape as percentDecode } from "node:querystring";
import { authenticate } from "../auth/authenticate.js";
import { type OpenCall, ok, type Routes } from "../call.js";
import { mediaType } from "../request.js";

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
