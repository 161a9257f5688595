import * as v from "valibot";
import type { SecretVersion } from "../../secrets/credential.js";
import { isJsonObject } from "../../secrets/json.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import { anyJson } from "../replies.js";
import type { VaultClient } from "./client.js";
import { fromData } from "./documents.js";
import { isAbsence } from "./failures.js";
import type { Location } from "./mounts.js";

const secretReply = v.object({ data: anyJson });

/** A KV version 1 mount has one value for a name, and keeps neither a time nor metadata. */
export async function readVersion1(client: VaultClient, { name, plainPath }: Location): Promise<SecretVersion> {
  const call = { path: plainPath, readsSecret: true };
  const reply = await client.send(call);
  if (isAbsence(reply))
    throw new StoreError("not_found", `The secret ${quoted(name)} does not exist. Check the spelling.`);
  const { data } = client.parse(secretReply, client.check(reply, call));
  return { ...fromData(isJsonObject(data) ? data : {}), id: "", name, createdAt: "", metadata: null };
}
