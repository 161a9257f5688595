import type { Action, Lister, Reader, Resource } from "../framework/definitions.js";
import type { Schema } from "../framework/schema.js";
import type { Session } from "./session.js";

// These infer a definition's types from its schema, then drop them so that definitions fit in one list.

export function defineReader<S extends Schema>(reader: Reader<Session, S>): Reader<Session> {
  // Sound because the core only ever calls it with values decoded by this very schema.
  return reader as unknown as Reader<Session>;
}

export function defineResource<S extends Schema>(resource: Resource<Session, S>): Resource<Session> {
  // Sound because the core only ever calls it with values decoded by this very schema.
  return resource as unknown as Resource<Session>;
}

export function defineLister<S extends Schema>(lister: Lister<Session, S>): Lister<Session> {
  // Sound because the core only ever calls it with values decoded by this very schema.
  return lister as unknown as Lister<Session>;
}

export function defineAction<S extends Schema>(action: Action<Session, S>): Action<Session> {
  // Sound because the core only ever calls it with values decoded by this very schema.
  return action as unknown as Action<Session>;
}
