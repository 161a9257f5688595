import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { Agent, request } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { toolsBin } from "../scripts/paths.js";
import { listen } from "./relay.js";

const token = "benchmark-root-token";

export async function startVault(home: string) {
  const placeholder = createServer();
  const address = await listen(placeholder);
  await once(placeholder.close(), "close");
  const args = [
    "server",
    "-dev-tls",
    `-dev-tls-cert-dir=${home}`,
    "-dev-no-store-token",
    `-dev-root-token-id=${token}`,
    `-dev-listen-address=${address}`,
    "-log-level=error",
  ];
  const child = spawn(join(toolsBin, "vault"), args, { env: { HOME: home }, stdio: "ignore" });
  process.on("exit", () => child.kill("SIGKILL"));

  const url = `https://${address}`;
  const authority = join(home, "vault-ca.pem");
  const agent = new Agent({ keepAlive: true });
  async function call(method: string, path: string, body = {}): Promise<void> {
    const options = { method, agent, ca: readFileSync(authority, "utf8"), headers: { "x-vault-token": token } };
    const sending = request(`${url}/v1/${path}`, options).end(method === "DELETE" ? undefined : JSON.stringify(body));
    const [reply] = await once(sending, "response");
    const answer = await text(reply);
    if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${answer}`);
  }
  const put = (name: string) => call("POST", `secret/data/${name}`, { data: { value: `value-of-${name}` } });
  const isReady = () =>
    put("ready").then(
      () => true,
      () => false,
    );
  for (let tries = 0; !(await isReady()); tries++) {
    if (tries === 300) throw new Error("Vault did not start.");
    await sleep(100);
  }

  return {
    variables: { VAULT_ADDR: url, VAULT_TOKEN: token, VAULT_CACERT: authority },
    fill: (folder: string, count: number) =>
      pMap(Array.from({ length: count }), (_, index) => put(`${folder}/${index}`), { concurrency: 8 }),

    /** Requests are counted in Vault's audit log, since a proxy that could count them would change the protocol. */
    async countRequests<T>(work: () => Promise<T>): Promise<{ result: T; requests: number }> {
      const log = join(home, "audit.log");
      await call("PUT", "sys/audit/counting", { type: "file", options: { file_path: log } });
      const result = await work();
      const entries = readFileSync(log, "utf8").trim().split("\n");
      await call("DELETE", "sys/audit/counting");
      rmSync(log);
      const requests = entries
        .map((line) => JSON.parse(line))
        .filter(({ type, request }) => type === "request" && !request.path.startsWith("sys/audit")).length;
      return { result, requests };
    },
  };
}
