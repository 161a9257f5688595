import type { IncomingMessage } from "node:http";
import { withLeadingSlash } from "../secrets/credential.js";
import type { Json } from "../secrets/json.js";
import type { Operation, PermissionTable } from "./auth/permissions.js";
import type { Uaa } from "./auth/uaa.js";
import type { CredentialTable } from "./credentials/table.js";
import { errors } from "./errors.js";

export interface ServerState {
  readonly credentials: CredentialTable;
  readonly permissions: PermissionTable;
  readonly uaa: Uaa;
  readonly management: { readOnly: boolean };
  readonly concatenateCas: boolean;
  readonly minimumDurationDays: number;
}

/** An open call has not been authenticated. It holds one request, and the state of the server that received it. */
export interface OpenCall extends ServerState {
  readonly request: IncomingMessage;
  readonly query: URLSearchParams;
  readonly body: Buffer;
}

/** A call has been authenticated, so its actor is known. */
export interface Call extends OpenCall {
  readonly actor: string;
}

export interface Reply {
  readonly status: number;
  readonly body?: Json;
}

/** Each key has the form "METHOD /path", and the handler gets each `:segment` of the path as an argument. */
export type Routes<C = Call> = Record<string, (call: C, ...segments: string[]) => Reply | Promise<Reply>>;

export function ok(body: Json): Reply {
  return { status: 200, body };
}

/** A name is checked as the request spells it, although it finds its credential in any case. */
export function may({ permissions, actor }: Call, operation: Operation, path: string): boolean {
  return permissions.allows(actor, operation, withLeadingSlash(path));
}

/** Only a denied write is answered as forbidden. Any other denial looks as if the credential did not exist. */
export function demand(call: Call, operation: "read" | "write" | "delete", name: string): void {
  if (may(call, operation, name)) return;
  throw operation === "write" ? errors.forbidden() : errors.notFound();
}
