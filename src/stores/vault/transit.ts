import * as v from "valibot";
import { landedReply } from "../../http/transport.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { quoted } from "../../secrets/text.js";
import type { Transit } from "../abilities.js";
import { StoreError } from "../errors.js";
import type { ApiCall } from "./api.js";
import type { VaultClient } from "./client.js";
import { isAbsence } from "./failures.js";
import { segmentsOf } from "./mounts.js";

const dataKeyReply = v.object({ data: v.object({ plaintext: v.string(), ciphertext: v.string() }) });
const decryptReply = v.object({ data: v.object({ plaintext: v.string() }) });
const keyReply = v.object({ data: v.object({ latest_version: v.number() }) });

export function vaultTransit(client: VaultClient, key: string): Transit {
  const mount = segmentsOf(key);
  const name = mount.pop() ?? "";
  if (mount.length === 0)
    throw new StoreError("settings", `${quoted(key)} is no transit key. Write <mount>/<key>, such as transit/state.`);
  const keyPath = [...mount, "keys", name];
  const post = (path: string[], body: ApiCall["body"] = {}): ApiCall => ({ method: "POST", path, body });

  async function use(path: string[], body?: ApiCall["body"]) {
    const call = { ...post(path, body), capability: '"update"' };
    const reply = await client.send(call);
    if (!reply.body.includes("encryption key not found")) return client.check(reply, call);
    throw new StoreError("not_found", `The transit key ${quoted(key)} does not exist. Check its spelling.`);
  }

  async function requestLatestVersion(): Promise<number | undefined> {
    const reply = await client.send({ path: keyPath });
    if (isAbsence(reply)) return undefined;
    return client.parse(keyReply, client.check(reply, { path: keyPath })).data.latest_version;
  }

  // A standby node may not have the version that this process has just made.
  let madeVersion = 0;
  const latestVersion = () =>
    client.ownWrites.untilFresh(key, requestLatestVersion, (latest = 0) =>
      latest < madeVersion ? "doubtful" : "fresh",
    );

  return {
    latestVersion,
    async newDataKey() {
      const { plaintext, ciphertext } = client.parse(
        dataKeyReply,
        await use([...mount, "datakey", "plaintext", name]),
      ).data;
      return { key: new Plaintext(Buffer.from(plaintext, "base64")), wrapped: ciphertext };
    },
    async unwrap(ciphertext) {
      const { plaintext } = client.parse(decryptReply, await use([...mount, "decrypt", name], { ciphertext })).data;
      return new Plaintext(Buffer.from(plaintext, "base64"));
    },
    async create() {
      await client.expect(post(keyPath));
      madeVersion = 1;
    },
    async rotate(from) {
      await client.expect({
        ...post([...keyPath, "rotate"]),
        beforeRepeat: async () => ((await latestVersion()) === from ? undefined : landedReply()),
      });
      madeVersion = from + 1;
    },
  };
}
