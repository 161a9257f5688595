import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { connect, createServer as createTcpServer, type Server } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { toolsBin } from "../scripts/paths.js";

const token = "benchmark-root-token";

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const bound = server.address();
  return `127.0.0.1:${typeof bound === "object" && bound?.port}`;
}

/** A real `vault server -dev` on loopback. */
export async function startVault(home: string) {
  const placeholder = createServer();
  const address = await listen(placeholder);
  await once(placeholder.close(), "close");
  const args = [
    "server",
    "-dev",
    "-dev-no-store-token",
    `-dev-root-token-id=${token}`,
    `-dev-listen-address=${address}`,
    "-log-level=error",
  ];
  const child = spawn(join(toolsBin, "vault"), args, { env: { HOME: home }, stdio: "ignore" });
  process.on("exit", () => child.kill("SIGKILL"));

  const url = `http://${address}`;
  const put = (name: string) =>
    fetch(`${url}/v1/secret/data/${name}`, {
      method: "POST",
      headers: { "x-vault-token": token },
      body: JSON.stringify({ data: { value: `value-of-${name}` } }),
    });
  for (let tries = 0; !(await put("ready").catch(() => undefined))?.ok; tries++) {
    if (tries === 300) throw new Error("Vault did not start.");
    await sleep(100);
  }
  return {
    variables: { VAULT_ADDR: url, VAULT_TOKEN: token },
    fill: (folder: string, count: number) =>
      pMap(Array.from({ length: count }), async (_, index) => (await put(`${folder}/${index}`)).text(), {
        concurrency: 8,
      }),
  };
}

export async function countingProxy(upstream: string) {
  const counts = { requests: 0, connections: 0 };
  const agent = new Agent({ keepAlive: true });
  const server = createServer((incoming, response) => {
    counts.requests++;
    const forwarded = request(
      upstream + incoming.url,
      { method: incoming.method, headers: incoming.headers, agent },
      (reply) => {
        reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
      },
    );
    incoming.pipe(forwarded.on("error", () => response.destroy()));
  }).on("connection", () => counts.connections++);
  const url = `http://${await listen(server)}`;
  return {
    url,
    counts,
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}

/** Holds each request back as a network would. It parses nothing, to leave the cores to what is measured. */
export async function delayingRelay(upstream: string, milliseconds: number) {
  const { hostname, port } = new URL(upstream);
  const server = createTcpServer({ noDelay: true }, (client) => {
    const vault = connect({ host: hostname, port: Number(port), noDelay: true });
    client.on("data", (bytes) => setTimeout(() => vault.write(bytes), milliseconds));
    vault.pipe(client);
    for (const socket of [client, vault]) {
      socket.on("error", () => {}).on("close", () => (socket === client ? vault : client).destroy());
    }
  });
  return { url: `http://${await listen(server)}`, close: () => server.close() };
}
