// Importing this file connects the real stores to the servers in memory. It takes the place of the transport for one
// address only, so a failure here is what a store sees once the transport has given up retrying.
import { Transport } from "../../../src/http/transport.js";
import { MemoryCredhub } from "./credhub.js";
import { MemoryVault } from "./vault.js";

export const address = "https://store.invalid";

/** A handler waits here under its token, until the first request shows which transport it belongs to. */
const waiting = new Map();
const handlers = new WeakMap();
let tokens = 0;

/** The result is the token with which one store reaches `handle`. `handle` resolves with `{ status, text }`. */
export function listen(handle) {
  const token = `token-${++tokens}`;
  waiting.set(token, handle);
  return token;
}

export const stopListening = (token) => waiting.delete(token);

const reply = ({ status, text }) => ({ status, headers: {}, body: Buffer.from(text ?? "") });

const { send } = Transport.prototype;
Transport.prototype.send = async function (request) {
  if (request.url.origin !== address) return send.call(this, request);
  const login = MemoryVault.login(request) ?? MemoryCredhub.login(request);
  if (login) return reply({ status: login.status, text: JSON.stringify(login.body) });
  if (!handlers.has(this)) {
    const token = request.headers["x-vault-token"] ?? request.headers.authorization.split(".").at(-1);
    handlers.set(this, waiting.get(token));
    stopListening(token);
  }
  return reply(await handlers.get(this)(request));
};
