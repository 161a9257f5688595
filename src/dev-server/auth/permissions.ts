import { randomUUID } from "node:crypto";
import { errors } from "../errors.js";
import { validPermissionPath } from "../names.js";

export const operations = ["read", "write", "delete", "read_acl", "write_acl"] as const;
export type Operation = (typeof operations)[number];

export type Grant = { readonly path: string; readonly actor: string; operations: Operation[] };
export type Permission = Grant & { readonly uuid: string };

const maxColumnLength = 255;

export function validOperations(given: readonly string[] = []): Operation[] {
  if (given.some((name) => !operations.some((operation) => operation === name))) throw errors.operation();
  if (given.length === 0) throw errors.missingOperations();
  return operations.filter((operation) => given.includes(operation));
}

export function validGrant(given: { path?: string; actor?: string; operations?: readonly string[] }): Grant {
  const allowed = validOperations(given.operations);
  const path = validPermissionPath(given.path);
  if (!given.actor) throw errors.missingActor();
  if (path.length > maxColumnLength || given.actor.length > maxColumnLength) throw errors.tooLarge();
  return { path, actor: given.actor, operations: allowed };
}

export class PermissionTable {
  readonly #byUuid = new Map<string, Permission>();
  readonly #byActorAndPath = new Map<string, Permission>();

  constructor(readonly enforced: boolean) {}

  withUuid(uuid: string): Permission | undefined {
    return this.#byUuid.get(uuid.toLowerCase());
  }

  find(actor: string, path: string): Permission | undefined {
    return this.#byActorAndPath.get(entryKey(actor, path));
  }

  add(grant: Grant, uuid: string = randomUUID()): Permission {
    if (this.find(grant.actor, grant.path)) throw errors.permissionExists();
    const permission = { ...grant, uuid };
    this.#byUuid.set(uuid, permission);
    this.#byActorAndPath.set(entryKey(grant.actor, grant.path), permission);
    return permission;
  }

  delete({ uuid, actor, path }: Permission): void {
    this.#byUuid.delete(uuid);
    this.#byActorAndPath.delete(entryKey(actor, path));
  }

  allows(actor: string, operation: Operation, path: string): boolean {
    return (
      !this.enforced || [path, ...wildcardsOver(path)].some((covering) => this.#grants(actor, operation, covering))
    );
  }

  /** A find can list a name twice, because CredHub joins exact and wildcard matches without removing repeats. */
  timesListed(actor: string, name: string): number {
    if (!this.enforced || this.#grants(actor, "read", "/*")) return 1;
    const byWildcard = wildcardsOver(name).some((wildcard) => this.#grants(actor, "read", wildcard));
    return Number(this.#grants(actor, "read", name)) + Number(byWildcard);
  }

  #grants(actor: string, operation: Operation, path: string): boolean {
    return this.find(actor, path)?.operations.includes(operation) ?? false;
  }
}

function entryKey(actor: string, path: string): string {
  return JSON.stringify([actor, path]);
}

function wildcardsOver(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => `${path.slice(0, index)}/*`);
}
