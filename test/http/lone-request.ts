import { Transport } from "../../src/http/transport.js";

// This program sends one request, and ends its transport on SIGUSR2. The process must then exit by itself.
const [url, text, ending] = process.argv.slice(2);
const aborter = new AbortController();
const transport = new Transport({
  tls: { authorities: [process.env.AUTHORITY] },
  proxy: { named: { text, source: "MY_PROXY" }, variables: {} },
  timeoutMilliseconds: 3_600_000,
  signal: aborter.signal,
});
process.once("SIGUSR2", () => (ending === "close" ? transport.close() : aborter.abort()));
await transport.send({ method: "GET", url: new URL(url) }).catch((error) => console.log(error.name));
