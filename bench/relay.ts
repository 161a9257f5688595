import { once } from "node:events";
import { connect, createServer, type Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const bound = server.address();
  return `127.0.0.1:${typeof bound === "object" && bound?.port}`;
}

/**
 * The relay adds a network's round trip to whatever a client sends, and one more to a new connection, for TCP's
 * handshake. It parses nothing, to leave the cores to what is measured.
 */
export async function startRelay(upstream: string, roundTripMilliseconds: number) {
  const { hostname, port } = new URL(upstream);
  const counts = { connections: 0, bytesRead: 0 };
  const afterRoundTrip = (step: () => void) =>
    roundTripMilliseconds ? setTimeout(step, roundTripMilliseconds) : step();
  const server = createServer({ noDelay: true }, async (client) => {
    counts.connections++;
    const vault = connect({ host: hostname, port: Number(port), noDelay: true });
    for (const socket of [client, vault]) {
      socket.on("error", () => {}).on("close", () => (socket === client ? vault : client).destroy());
    }
    vault.pipe(client);
    vault.on("data", ({ length }) => {
      counts.bytesRead += length;
    });
    await sleep(roundTripMilliseconds);
    client.on("data", (bytes) => afterRoundTrip(() => vault.write(bytes)));
  });
  return { url: `https://${await listen(server)}`, counts, close: () => server.close() };
}
