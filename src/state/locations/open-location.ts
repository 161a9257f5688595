import { fileLocation } from "./file-location.js";
import type { StateLocation } from "./location.js";

export const isUrl = (source: string) => /^https?:\/\//i.test(source);

export async function withLocation<T>(
  source: string,
  work: (location: StateLocation & { locks?: boolean }) => Promise<T>,
): Promise<T> {
  const location = isUrl(source)
    ? (await import("./http-location.js")).httpLocation(source, process.env)
    : fileLocation(source);
  try {
    return await work(location);
  } finally {
    location.close();
  }
}
