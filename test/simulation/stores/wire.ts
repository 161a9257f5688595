// Importing this file connects the real stores to the servers in memory. It takes the place of the transport for one
// address only, so a failure here is what a store sees once the transport has given up retrying.
import { Transport } from "../../../src/http/transport.js";
import { MemoryCredhub } from "./credhub.js";
import { MemoryVault } from "./vault.js";

export const address = "https://store.invalid";

const handlers = new Map();
let tokens = 0;

/** Until `release` is called, a store that logs in with the token reaches `handle`, which gives `{ status, text }`. */
export function listen(handle) {
  const token = `token-${++tokens}`;
  handlers.set(token, handle);
  return { token, release: () => handlers.delete(token) };
}

const reply = ({ status, text }) => ({ status, headers: {}, body: Buffer.from(text ?? "") });

const { send } = Transport.prototype;
Transport.prototype.send = async function (request) {
  if (request.url.origin !== address) return send.call(this, request);
  const login = MemoryVault.login(request) ?? MemoryCredhub.login(request);
  if (login) return reply({ status: login.status, text: JSON.stringify(login.body) });
  const token = request.headers["x-vault-token"] ?? request.headers.authorization.split(".").at(-1);
  return reply(await handlers.get(token)(request));
};
