import { once } from "node:events";
import { connect as http2Connect } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { connect as tlsConnect } from "node:tls";
import { root } from "../../scripts/paths.js";
import { createPluginCertificate } from "../../src/plugin/certificate.js";
import { start } from "./process.js";

export const pluginPath = join(root, "dist/plugin/plugin.cjs");
export const cookie = { TF_PLUGIN_MAGIC_COOKIE: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2" };

/** The test itself plays the host to the built plugin, so that it can do what no real host can be made to do. */
export async function startPlugin(t, env = {}, nodeArguments = []) {
  const host = createPluginCertificate();
  const plugin = start(process.execPath, [...nodeArguments, pluginPath], {
    env: { ...cookie, PLUGIN_PROTOCOL_VERSIONS: "5,6", PLUGIN_CLIENT_CERT: host.cert, ...env },
  });
  t.teardown(() => plugin.child.kill());
  const [, socket, certificate] = await plugin.printed(/^1\|6\|unix\|(.+)\|grpc\|([A-Za-z0-9+/]+)\n/);
  const ca = `-----BEGIN CERTIFICATE-----\n${Buffer.from(certificate, "base64").toString("base64")}\n-----END CERTIFICATE-----`;

  async function call(path, request = Buffer.alloc(0), { cert, key } = host) {
    const options = { path: socket, ca, cert, key, servername: "localhost", ALPNProtocols: ["h2"] };
    const session = http2Connect("https://localhost", { createConnection: () => tlsConnect(options) }).on(
      "error",
      () => {},
    );
    try {
      const stream = session.request({
        ":method": "POST",
        ":path": path,
        "content-type": "application/grpc",
        te: "trailers",
      });
      const frame = Buffer.alloc(5);
      frame.writeUInt32BE(request.length, 1);
      const closed = once(stream, "close").then(() => Promise.reject(new Error("The connection was closed")));
      await Promise.race([once(stream.end(Buffer.concat([frame, request])), "response"), closed]);
      return (await buffer(stream)).subarray(5);
    } finally {
      session.destroy();
    }
  }
  return { ...plugin, socket, call };
}
