import { readFile } from "node:fs/promises";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { fileError } from "../state/files.js";

export const notUtf8 = (path: string) =>
  new UserError(`${quoted(path)} is not UTF-8 text; PowerShell's ">" writes UTF-16. Save it as UTF-8.`);

export async function readTextFile(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw fileError("read", path, error);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw notUtf8(path);
  }
}
