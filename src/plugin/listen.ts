import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import type { Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Listener {
  network: "unix" | "tcp";
  address: string;
  cleanUp(): void;
}

// macOS cuts a socket's path at 104 bytes, and our own folder and file name need some of those.
const maxParentBytes = 80;

export async function listenOnSocket(server: Server, env: NodeJS.ProcessEnv): Promise<Listener> {
  const preferred = env.PLUGIN_UNIX_SOCKET_DIR || tmpdir();
  const parent = Buffer.byteLength(preferred) <= maxParentBytes ? preferred : "/tmp";
  // mkdtemp makes the folder with mode 0700, which is what keeps the socket private.
  const folder = mkdtempSync(join(parent, "credhub-"));
  const address = join(folder, "s");
  await once(server.listen(address), "listening");
  return { network: "unix", address, cleanUp: () => rmSync(folder, { recursive: true, force: true }) };
}

export async function listenOnLoopback(server: Server, env: NodeJS.ProcessEnv): Promise<Listener> {
  const first = Number(env.PLUGIN_MIN_PORT || 0);
  const last = Number(env.PLUGIN_MAX_PORT || first);
  for (let port = first; port <= last; port++) {
    try {
      await once(server.listen(port, "127.0.0.1"), "listening");
    } catch {
      continue;
    }
    const bound = server.address();
    if (bound && typeof bound === "object") return { network: "tcp", address: `127.0.0.1:${bound.port}`, cleanUp() {} };
  }
  throw new Error(`No port from ${first} to ${last} is free. Widen PLUGIN_MIN_PORT and PLUGIN_MAX_PORT.`);
}
