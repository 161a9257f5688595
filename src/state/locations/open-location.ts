import { kindOf } from "../addresses/address.js";
import { fileLocation } from "./file-location.js";
import type { StateLocation, WorkspaceLocation } from "./location.js";

/** Opens an s3:// or a postgres:// address. Each client library is loaded only for its own kind. */
export async function openWorkspaceLocation(source: string, variables = process.env): Promise<WorkspaceLocation> {
  return kindOf(source) === "s3"
    ? (await import("./s3/location.js")).s3Location(source, variables)
    : (await import("./postgres/location.js")).postgresLocation(source, variables);
}

export async function openLocation(source: string): Promise<StateLocation & { locks?: boolean }> {
  const kind = kindOf(source);
  if (kind === "file") return fileLocation(source);
  if (kind === "http") return (await import("./http-location.js")).httpLocation(source.trim(), process.env);
  return openWorkspaceLocation(source);
}

export async function withLocation<T>(
  source: string,
  work: (location: StateLocation & { locks?: boolean }) => Promise<T>,
): Promise<T> {
  const location = await openLocation(source);
  try {
    return await work(location);
  } finally {
    location.close();
  }
}
