import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

/** A host stores its state through a backend on loopback, which encrypts the state on its way. */
export interface LoopbackBackend {
  /** These environment variables point a host at the backend. */
  variables: Record<string, string>;
  /** Closing waits for any write that is under way. */
  close(): Promise<void>;
}

const sha256 = (text: string) => hash("sha256", text, "buffer");

export const oneTimePassword = () => randomBytes(32).toString("base64url");
export const isSameSecret = (given: string, expected: string) => timingSafeEqual(sha256(given), sha256(expected));

/** The system picks a free port, and the result has the form HOST:PORT. */
export async function listenOnLoopback(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  // The cast is safe, because a server that listens on a TCP port always has an address with a port.
  const { port } = server.address() as AddressInfo;
  return `127.0.0.1:${port}`;
}

/**
 * A configuration names this schema to use the loopback pg backend. PostgreSQL refuses to create a schema whose name
 * starts with pg_, so a run without credhub-tf fails, and cannot start a plaintext state in some database.
 */
export const loopbackSchema = "pg_credhub_tf";

export const loopbackPgBlock = `backend "pg" { schema_name = "${loopbackSchema}" }`;
