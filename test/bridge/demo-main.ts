// This is the scripted provider as a program, with what only protocol 6 has, and two calls that no host knows.
import { writeFileSync, writeSync } from "node:fs";
import { serve } from "../../src/plugin/serve.js";
import { scriptedProvider } from "./scripted-provider.js";

const { methods } = scriptedProvider(
  6,
  {
    users: { nested: "list", members: { login: {}, password: { sensitive: true, required: true } } },
    account: { nested: "single", sensitive: true, members: { key: { required: true }, note: {} } },
  },
  {
    apply({ name, users, account }) {
      writeFileSync("received.json", JSON.stringify({ users, account }));
      if (name !== "crash") return;
      writeSync(2, `panic: cannot use ${account.key}\n\ngoroutine 1 [running]:\nmain.apply()\n`);
      process.exit(2);
    },
  },
);

const schema = "/tfplugin6.Provider/GetProviderSchema";
const empty = async () => new Uint8Array();
/** Field 1 of the response is the provider's own schema, which is empty. */
const providerSchema = Buffer.from([0x0a, 2, 0x12, 0]);

void serve({
  ...methods,
  [schema]: async () => Buffer.concat([providerSchema, await methods[schema]()]),
  "/tfplugin6.Provider/ValidateProviderConfig": empty,
  "/tfplugin6.Provider/ConfigureProvider": empty,
  "/future.Service/ProcessId": async () => Buffer.from(String(process.pid)),
  "/future.Service/Twice": {
    async stream(request, send) {
      for (const reply of [request, request]) send(reply);
    },
  },
});
