import { Readable } from "node:stream";
import type { Reply } from "./exchange.js";
import type { Transport } from "./transport.js";

interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  body?: string | Buffer;
}

// From AWS, a 412 is the answer to a conditional request, and a repeat would get the same one.
const isFinal = ({ status }: Reply) => status === 412;

/** With this as its request handler, the AWS SDK gets the transport's proxies, deadlines, retries and abort. */
export function overTransport(transport: Transport) {
  return {
    async handle({ method, protocol, hostname, port, path, query, headers, body }: SdkRequest) {
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ""}${path}`);
      // URLSearchParams writes a space as "+", but the request was signed with "%20".
      url.search = new URLSearchParams(query).toString().replaceAll("+", "%20");
      const reply = await transport.send({ method, url, headers, body, isFinal });
      return { response: { statusCode: reply.status, headers: reply.headers, body: Readable.from([reply.body]) } };
    },
  };
}
