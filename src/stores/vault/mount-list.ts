import * as v from "valibot";
import type { Reply } from "../../http/exchange.js";

/** Every live token may ask for the mounts that it has access to. That needs no grant, and spends none of its uses. */
export const listMounts = { path: ["sys", "internal", "ui", "mounts"] };

export const mountSchema = v.object({
  type: v.string(),
  options: v.nullish(v.object({ version: v.optional(v.string()) })),
});

const listSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ data: v.object({ secret: v.record(v.string(), mountSchema) }) }),
);

/** Only the paths of KV version 2 mounts are kept. A reply that is no answer to `listMounts` gives undefined. */
export function versionedMounts({ status, body }: Reply): string[] | undefined {
  const list = v.safeParse(listSchema, body.toString());
  if (status !== 200 || !list.success) return undefined;
  return Object.entries(list.output.data.secret)
    .filter(([, { type, options }]) => type === "kv" && options?.version === "2")
    .map(([path]) => path);
}
