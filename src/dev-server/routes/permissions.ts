import { withLeadingSlash } from "../../secrets/credential.js";
import { type Grant, type Permission, validGrant, validOperations } from "../auth/permissions.js";
import { type Call, may, ok, type Routes } from "../call.js";
import { errors } from "../errors.js";
import { jsonBody, readObject, requiredQuery, text, textList } from "../request.js";

export const permissionRoutes: Routes = {
  "POST /api/v2/permissions": (call) => {
    const grant = requestedGrant(call);
    if (!may(call, "write_acl", grant.path)) throw errors.notFound();
    refuseOwn(call, grant);
    return { status: 201, body: call.permissions.add(grant) };
  },

  "GET /api/v2/permissions": (call) => {
    const path = withLeadingSlash(requiredQuery(call, "path"));
    const permission = call.permissions.find(requiredQuery(call, "actor"), path);
    if (!permission || !may(call, "read_acl", path)) throw errors.permissionHidden();
    return ok(permission);
  },

  "GET /api/v2/permissions/:uuid": (call, uuid) => {
    const permission = call.permissions.withUuid(uuid);
    // With enforcement off, CredHub skips the check that would notice an unknown uuid.
    if (!permission && !call.permissions.enforced) return ok({ path: null, operations: null, actor: null, uuid: null });
    if (!permission || !may(call, "read_acl", permission.path)) throw errors.notFound();
    return ok(permission);
  },

  "PUT /api/v2/permissions/:uuid": (call, uuid) => {
    const { path, actor, operations } = requestedGrant(call);
    const permission = editable(call, uuid);
    if (path !== permission.path || actor !== permission.actor) throw errors.permissionMismatch();
    permission.operations = operations;
    return ok(permission);
  },

  "PATCH /api/v2/permissions/:uuid": (call, uuid) => {
    const operations = validOperations(readObject({ operations: textList }, jsonBody(call)).operations);
    const permission = editable(call, uuid);
    permission.operations = operations;
    return ok(permission);
  },

  "DELETE /api/v2/permissions/:uuid": (call, uuid) => {
    if (!call.permissions.withUuid(uuid) && !call.permissions.enforced) throw errors.internal();
    const permission = editable(call, uuid);
    call.permissions.delete(permission);
    return ok(permission);
  },
};

function requestedGrant(call: Call): Grant {
  return validGrant(readObject({ path: text, actor: text, operations: textList }, jsonBody(call)));
}

function editable(call: Call, uuid: string): Permission {
  const permission = call.permissions.withUuid(uuid);
  if (!permission || !may(call, "write_acl", permission.path)) throw errors.permissionAbsent();
  refuseOwn(call, permission);
  return permission;
}

function refuseOwn(call: Call, { actor }: Grant): void {
  if (call.permissions.enforced && actor === call.actor) throw errors.ownPermission();
}
