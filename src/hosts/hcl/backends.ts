import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "lossless-json";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { identifyHost, isAtLeast } from "../host-program.js";
import { notUtf8 } from "../text-file.js";

/** A `cloud` block counts as a backend too, and has the type "cloud". */
interface Backend {
  type: string;
  /** Only the names of the block's arguments are kept, and not their values. */
  settings: string[];
}

/** The host program matters, because OpenTofu and Terraform read different files of the same folder. */
export async function declaredBackends(folder: string, program: string): Promise<Backend[]> {
  const backends: Backend[] = [];
  for (const name of await configurationFiles(folder, program)) {
    const path = join(folder, name);
    // A file that cannot be opened counts as empty: the host stops at it with a message of its own.
    const source = (await readFile(path, "utf8").catch(() => "")).replace(/^\uFEFF/, "");
    if (source === "") continue;
    // Hosts allow any bytes in a comment, so only the zeros of UTF-16 are refused.
    if (source.slice(0, 4).includes("\0")) throw notUtf8(path);
    backends.push(...(name.endsWith(".json") ? backendsInJson(source, path) : await backendsInHcl(source, path)));
  }
  return backends;
}

/** Hosts skip hidden files. Only OpenTofu 1.8 and later reads NAME.tofu, and it then skips NAME.tf. */
async function configurationFiles(folder: string, program: string): Promise<string[]> {
  const names = (await readdir(folder).catch((): string[] => [])).filter((name) => !name.startsWith("."));
  const tfFiles = names.filter((name) => /\.tf(\.json)?$/.test(name));
  const tofuFiles = names.filter((name) => /\.tofu(\.json)?$/.test(name));
  const host = tofuFiles.length > 0 ? await identifyHost(program) : undefined;
  if (host?.product !== "OpenTofu" || !isAtLeast(host, "1.8")) return tfFiles;
  return [...tofuFiles, ...tfFiles.filter((name) => !tofuFiles.includes(name.replace(/\.tf(\.json)?$/, ".tofu$1")))];
}

async function backendsInHcl(source: string, path: string): Promise<Backend[]> {
  // A file without these words declares no backend, so a mistake in it is left for the host to explain.
  if (!/\bterraform\b/.test(source) || !/\b(backend|cloud)\b/.test(source)) return [];
  const { outlineOf } = await import("./outline.js");
  const outline = await outlineOf(source);
  if ("errorLine" in outline) {
    throw new UserError(
      `${quoted(path)} cannot be read as HCL at or after line ${outline.errorLine}, ` +
        "so its backend cannot be checked. " +
        'Run "validate" without credhub-tf to find the mistake. If there is none, move the terraform block to a ' +
        "file of its own.",
    );
  }
  return outline.body.blocks
    .flatMap(({ type, blocks }) => (type === "terraform" ? blocks : []))
    .filter(({ type }) => type === "backend" || type === "cloud")
    .map((block) => ({ type: block.labels[0] ?? block.type, settings: block.arguments.map(({ name }) => name) }));
}

/** In HCL's JSON syntax, a list of objects stands for repeated blocks, and the key "//" is a comment. */
function membersOf(value: unknown): [string, unknown][] {
  if (Array.isArray(value)) return value.flatMap(membersOf);
  return typeof value === "object" && value !== null ? Object.entries(value).filter(([key]) => key !== "//") : [];
}

function backendsInJson(source: string, path: string): Backend[] {
  return membersOf(parseJson(source, path))
    .flatMap(([key, body]) => (key === "terraform" ? membersOf(body) : []))
    .flatMap(([key, body]) => {
      if (key === "backend") return membersOf(body);
      return key === "cloud" ? membersOf({ cloud: body }) : [];
    })
    .map(([type, body]) => ({ type, settings: membersOf(body).map(([name]) => name) }));
}

function parseJson(source: string, path: string): unknown {
  try {
    // A repeated key is another block to the host, where JSON.parse would keep only the last.
    return parse(source, null, { onDuplicateKey: ({ oldValue, newValue }) => [oldValue, newValue] });
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw new UserError(
      `${quoted(path)} cannot be read as JSON, so its backend cannot be checked. ` +
        'Run "validate" without credhub-tf to find the mistake.',
    );
  }
}
