// Hosts import and refresh a resource before they show its configuration to a provider, and they save and log what was
// read. So the bridge looks for the twins' names in the configuration's files, in the folder where the host runs.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Shape, versionName } from "./manifest.js";

/** The host reports a file that cannot be read, and a configuration without modules has no list of them. */
function orNone<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

let texts: string[] | undefined;

function textsWithTwins(): string[] {
  const list = join(process.env.TF_DATA_DIR || ".terraform", "modules", "modules.json");
  const modules = orNone<{ Dir: string }>(() => JSON.parse(readFileSync(list, "utf8")).Modules ?? []);
  return [...new Set([".", ...modules.map(({ Dir }) => Dir)])]
    .flatMap((folder) => orNone(() => readdirSync(folder)).map((name) => join(folder, name)))
    .filter((path) => /\.(tf|tofu)(\.json)?$/.test(path))
    .flatMap((path) => orNone(() => [readFileSync(path, "utf8")]))
    .filter((text) => text.includes(versionName("")));
}

/** Lists the arguments whose twin a resource of this type may use, by their names in the schema. */
export function twinsInConfiguration(typeName: string, { twins = {}, nested = {} }: Shape): string[] {
  texts ??= textsWithTwins();
  const ofType = texts.filter((text) => new RegExp(`\\b${typeName}\\b`).test(text));
  return [
    ...Object.keys(twins).filter((name) => ofType.some((text) => new RegExp(`\\b${versionName(name)}\\b`).test(text))),
    ...Object.entries(nested).flatMap(([block, inner]) =>
      twinsInConfiguration(typeName, inner).map((name) => `${block}.${name}`),
    ),
  ];
}
