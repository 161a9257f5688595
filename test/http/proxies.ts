import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer as createPlainServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect, createServer } from "node:net";
import ssh2 from "ssh2";
import { fileWith, serverIdentity, watch } from "./harness.js";

/** Whatever host is asked for, only loopback is dialled. */
function splice(stream, port) {
  const upstream = connect(port, "127.0.0.1");
  upstream.on("error", () => stream.destroy());
  stream.on("error", () => {}).on("close", () => upstream.destroy());
  stream.pipe(upstream).pipe(stream);
}

/** `refuse` may give a SOCKS reply code for a connection. */
export async function socksProxy(t, { login = "", refuse = () => 0 } = {}) {
  const targets = [];
  async function serve(socket) {
    // The client waits for each answer, and its messages are too short to be split.
    const next = async () => (await once(socket, "data"))[0];
    const methods = (await next()).subarray(2);
    if (login && !methods.includes(2)) return socket.end(Buffer.of(5, 0xff));
    socket.write(Buffer.of(5, login ? 2 : 0));
    if (login) {
      const message = await next();
      const given = `${message.subarray(2, 2 + message[1])}:${message.subarray(3 + message[1])}`;
      if (given !== login) return socket.end(Buffer.of(1, 1));
      socket.write(Buffer.of(1, 0));
    }
    const message = await next();
    const host = message[3] === 3 ? message.subarray(5, -2).toString() : message.subarray(4, -2).join(".");
    const port = message.readUInt16BE(message.length - 2);
    targets.push(`${host}:${port}`);
    const code = refuse();
    socket.write(Buffer.of(5, code, 0, 1, 0, 0, 0, 0, 0, 0));
    return code ? socket.end() : splice(socket, port);
  }
  const seen = await watch(
    t,
    createServer((socket) => serve(socket).catch(() => socket.destroy())),
  );
  return Object.assign(seen, { targets, url: `socks5://127.0.0.1:${seen.port}` });
}

/** `refuse` may give an HTTP status for a connection. */
export async function connectProxy(t, { login = "", refuse = () => 0, tls = undefined } = {}) {
  const [targets, requests] = [[], []];
  const server = tls ? createTlsServer(tls) : createPlainServer();
  server.on("connect", ({ url, headers }, socket) => {
    targets.push(url);
    requests.push({ headers, certificate: socket.getPeerCertificate?.().raw });
    const admitted = !login || headers["proxy-authorization"] === `Basic ${Buffer.from(login).toString("base64")}`;
    const status = admitted ? refuse() : 407;
    if (status) return socket.on("error", () => {}).end(`HTTP/1.1 ${status} ${headers["proxy-authorization"]}\r\n\r\n`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    return splice(socket, Number(url.split(":").at(-1)));
  });
  const seen = await watch(t, server);
  return Object.assign(seen, { targets, requests, url: `${tls ? "https" : "http"}://127.0.0.1:${seen.port}` });
}

export function sshKey(type = "ec") {
  const { privateKey } = generateKeyPairSync(type, { namedCurve: "P-256", modulusLength: 2048 });
  const pem = privateKey.export({ format: "pem", type: type === "ec" ? "sec1" : "pkcs1" });
  const parsed = ssh2.utils.parseKey(pem);
  return { pem, parsed, line: `${parsed.type} ${parsed.getPublicSSH().toString("base64")}` };
}

export async function jumpbox(t, { hostKeys = [sshKey()], forwards = true, refuse = () => false } = {}) {
  const [targets, users] = [[], []];
  const userKey = sshKey();
  const ssh = new ssh2.Server({ hostKeys: hostKeys.map(({ pem }) => pem) }, (connection) => {
    connection.on("error", () => {});
    connection.on("authentication", (attempt) => {
      const { method, username, key, blob, signature, hashAlgo } = attempt;
      users.push(username);
      const isKnown = method === "publickey" && key.data.equals(userKey.parsed.getPublicSSH());
      if (isKnown && (!signature || userKey.parsed.verify(blob, signature, hashAlgo) === true)) attempt.accept();
      else attempt.reject(["publickey"]);
    });
    if (!forwards) return;
    connection.on("tcpip", (accept, reject, { destIP, destPort }) => {
      targets.push(`${destIP}:${destPort}`);
      if (refuse()) reject();
      else splice(accept(), destPort);
    });
  });
  const seen = await watch(
    t,
    createServer((socket) => ssh.injectSocket(socket)),
  );
  const address = `127.0.0.1:${seen.port}`;
  const url = `ssh+socks5://${address}?private-key=${fileWith(userKey.pem)}`;
  return Object.assign(seen, { targets, users, hostKeys, address, url, knownAs: `[127.0.0.1]:${seen.port}` });
}

/** `unreachable` is what `refuse` returns when the proxy cannot connect to the server. */
export const proxyKinds = [
  { name: "socks5", start: socksProxy, unreachable: 5 },
  { name: "http", start: connectProxy, unreachable: 502 },
  { name: "https", start: (t, options) => connectProxy(t, { tls: serverIdentity, ...options }), unreachable: 502 },
  { name: "ssh", start: jumpbox, unreachable: true },
];
