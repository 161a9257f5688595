import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

/** A backend on loopback that a host stores its state through. */
export interface LoopbackBackend {
  /** These environment variables point a host at the backend. */
  variables: Record<string, string>;
  /** Waits for a write that is under way. */
  close(): Promise<void>;
}

const sha256 = (text: string) => createHash("sha256").update(text).digest();

export const oneTimePassword = () => randomBytes(32).toString("base64url");
export const isSameSecret = (given: string, expected: string) => timingSafeEqual(sha256(given), sha256(expected));

/** Resolves with the host and the port. */
export async function listenOnLoopback(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  // The cast is safe, because a server that listens on a TCP port always has an address with a port.
  const { port } = server.address() as AddressInfo;
  return `127.0.0.1:${port}`;
}
