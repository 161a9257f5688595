import type { Action, Lister, Reader, Resource } from "../framework/definitions.js";
import type { Schema } from "../framework/schema.js";
import type { Session } from "./session.js";

// Each helper infers a definition's types from its schema, and then drops them so that definitions fit in one list. The
// casts are sound because the framework only calls a definition with values that its own schema has decoded.

export function defineReader<S extends Schema>(reader: Reader<Session, S>): Reader<Session> {
  return reader as unknown as Reader<Session>;
}

export function defineResource<S extends Schema>(resource: Resource<Session, S>): Resource<Session> {
  return resource as unknown as Resource<Session>;
}

export function defineLister<S extends Schema>(lister: Lister<Session, S>): Lister<Session> {
  return lister as unknown as Lister<Session>;
}

export function defineAction<S extends Schema>(action: Action<Session, S>): Action<Session> {
  return action as unknown as Action<Session>;
}
