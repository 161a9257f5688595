import { hash } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import { Queue } from "../../secrets/queue.js";
import { Locked, lockWithId, PermanentError, parseLock } from "../locations/location.js";
import { maxStateBytes, tooLarge } from "../state-file.js";
import type { EncryptedState } from "./encrypted-state.js";
import { isSameSecret, type LoopbackBackend, listenOnLoopback, oneTimePassword } from "./loopback.js";

interface BackendOptions {
  /** Hosts hide the body of an error, so the cause has to reach the user some other way. */
  report(error: unknown): void;
  /** Terraform does not send the id that force-unlock was given, so it is taken from the command line. */
  forceUnlockId?: string | undefined;
}

interface Answer {
  status: number;
  body?: Buffer | string;
}

/** A request that declares no length gets this much room, which is enough for a lock. */
const maxUndeclaredBytes = 2 ** 16;

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const declared = Number(request.headers["content-length"] ?? maxUndeclaredBytes);
  if (declared > maxStateBytes) throw new PermanentError(tooLarge().message);
  const body = Buffer.allocUnsafe(declared);
  let length = 0;
  for await (const chunk of request) {
    if (length + chunk.length > declared)
      throw new PermanentError("A request to the state backend gave no length, and is too long for that.");
    length += chunk.copy(body, length);
  }
  const checksum = request.headers["content-md5"];
  if (checksum && length > 0 && checksum !== hash("md5", body.subarray(0, length), "base64")) {
    throw new PermanentError("The state arrived damaged, and was not written.");
  }
  return body.subarray(0, length);
}

/** The host's http backend must send a one-time password, and its requests are answered one at a time. */
export async function serveState(
  state: EncryptedState,
  { report, forceUnlockId }: BackendOptions,
): Promise<LoopbackBackend> {
  const password = oneTimePassword();
  const expected = `Basic ${Buffer.from(`credhub-tf:${password}`).toString("base64")}`;

  async function handle(request: IncomingMessage): Promise<Answer> {
    const body = await readBody(request);
    switch (request.method) {
      case "GET": {
        const plaintext = await state.read();
        return plaintext ? { status: 200, body: plaintext } : { status: 404 };
      }
      case "POST":
        await state.write(body, new URL(request.url ?? "", "http://localhost").searchParams.get("ID"));
        return { status: 200 };
      case "LOCK": {
        const lock = parseLock(body);
        if (!lock) throw new PermanentError("A request to lock the state had no lock id.");
        await state.lock(lock);
        return { status: 200 };
      }
      case "UNLOCK": {
        const lock = parseLock(body) ?? (forceUnlockId && lockWithId(forceUnlockId));
        if (!lock) throw new PermanentError("A request to unlock the state had no lock id.");
        await state.location.unlock(lock);
        return { status: 200 };
      }
      default:
        return { status: 405 };
    }
  }

  function failed(error: unknown, { method }: IncomingMessage): Answer {
    // The host shows a lock's holder itself.
    if (error instanceof Locked && method === "LOCK") return { status: 423, body: JSON.stringify(error.holder) };
    report(error);
    return { status: error instanceof PermanentError ? 409 : 500 };
  }

  const queue = new Queue();
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (request, response) => {
    if (!isSameSecret(request.headers.authorization ?? "", expected)) {
      response.writeHead(401, { connection: "close" }).end();
      return;
    }
    void queue.run(async () => {
      const { status, body } = await handle(request).catch((error: unknown) => failed(error, request));
      response.writeHead(status, { "content-length": Buffer.byteLength(body ?? "") }).end(body);
    });
  });
  const address = `http://${await listenOnLoopback(server)}/state`;

  return {
    variables: {
      TF_HTTP_ADDRESS: address,
      TF_HTTP_LOCK_ADDRESS: address,
      TF_HTTP_UNLOCK_ADDRESS: address,
      TF_HTTP_USERNAME: "credhub-tf",
      TF_HTTP_PASSWORD: password,
    },
    async close() {
      server.close();
      await queue.drained();
      server.closeAllConnections();
    },
  };
}
