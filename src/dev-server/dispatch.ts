import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { stringifyJson } from "../secrets/json.js";
import { Queue } from "../secrets/queue.js";
import { authenticate } from "./auth/identities.js";
import type { Reply, Routes, ServerState } from "./call.js";
import { ApiError, errors } from "./errors.js";
import { readBody } from "./request.js";
import { certificateRoutes } from "./routes/certificates.js";
import { dataRoutes } from "./routes/data.js";
import { generateRoutes } from "./routes/generate.js";
import { permissionRoutes } from "./routes/permissions.js";
import { openRoutes, uaaRoutes, versionRoutes } from "./routes/system.js";

const findOpenRoute = router({ ...openRoutes, ...uaaRoutes });
const findApiRoute = router({
  ...versionRoutes,
  ...dataRoutes,
  ...generateRoutes,
  ...certificateRoutes,
  ...permissionRoutes,
});

const notImitated = ["/api/v1/interpolate", "/api/v1/permissions", "/api/v1/key-usage"];

export function createListener(state: ServerState): RequestListener {
  const writes = new Queue();

  async function answer(request: IncomingMessage): Promise<Reply> {
    const { method = "", url = "" } = request;
    const [path = "", ...query] = url.split("?");
    const call = { ...state, request, query: new URLSearchParams(query.join("?")), body: await readBody(request) };
    const openRoute = findOpenRoute(method, path);
    if (openRoute) return openRoute(call);

    const actor = authenticate(request, state.uaa);
    if (method !== "GET" && state.management.readOnly) throw errors.readOnly();
    const route = findApiRoute(method, path);
    // CredHub has no handler for an unknown route either.
    if (!route) throw notImitated.includes(path) ? errors.notImitated(path) : errors.internal();
    if (method === "GET") return route({ ...call, actor });

    // Writes take turns, so that what one has checked still holds once its key has been generated.
    return writes.run(() => route({ ...call, actor }));
  }

  return async (request, response) => send(response, await answer(request).catch(refusal));
}

function router<C>(routes: Routes<C>) {
  const table = Object.entries(routes).map(([signature, handle]) => {
    const [method, path = ""] = signature.split(" ");
    return { method, pattern: new RegExp(`^${path.replace(/:\w+/g, "([^/]+)")}/?$`), handle };
  });
  return (method: string, path: string): ((call: C) => Reply | Promise<Reply>) | undefined => {
    const onPath = table.filter(({ pattern }) => pattern.test(path));
    if (onPath.length === 0) return undefined;
    const route = onPath.find((candidate) => candidate.method === method);
    // A wrong method is a 404 with no body.
    if (!route) return () => ({ status: 404 });
    return (call) => route.handle(call, ...(route.pattern.exec(path)?.slice(1) ?? []));
  };
}

function refusal(error: unknown): Reply {
  const { status, body } = error instanceof ApiError ? error : errors.internal();
  return { status, body };
}

function send(response: ServerResponse, { status, body }: Reply): void {
  response.statusCode = status;
  response.setHeader("cache-control", "no-store");
  if (body !== undefined) response.setHeader("content-type", "application/json");
  response.end(body === undefined ? undefined : stringifyJson(body));
}
