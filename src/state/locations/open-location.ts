import { kindOf } from "../addresses/address.js";
import { fileLocation } from "./file-location.js";
import type { StateLocation, WorkspaceLocation } from "./location.js";

/** The source must be an s3:// or a postgres:// address. Only the client library that it needs is loaded. */
export async function openWorkspaceLocation(source: string, variables = process.env): Promise<WorkspaceLocation> {
  return kindOf(source) === "s3"
    ? (await import("./s3/location.js")).s3Location(source, variables)
    : (await import("./postgres/location.js")).postgresLocation(source, variables);
}

interface Access {
  /** This prefix comes before the names of the TF_HTTP_ variables. */
  httpPrefix?: string;
  signal?: AbortSignal;
}

export async function openLocation(source: string, httpPrefix = ""): Promise<StateLocation> {
  const kind = kindOf(source);
  if (kind === "file") return fileLocation(source);
  if (kind === "http") return (await import("./http-location.js")).httpLocation(source.trim(), process.env, httpPrefix);
  return openWorkspaceLocation(source);
}

export async function withLocation<T>(
  source: string,
  work: (location: StateLocation) => Promise<T>,
  { httpPrefix, signal }: Access = {},
): Promise<T> {
  const location = await openLocation(source, httpPrefix);
  signal?.addEventListener("abort", location.close);
  try {
    return await work(location);
  } finally {
    signal?.removeEventListener("abort", location.close);
    location.close();
  }
}
