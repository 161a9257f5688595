import { createServer } from "node:https";
import test from "ava";
import { Transport } from "../../src/http/transport.js";
import { listen } from "../support/fault-proxy.js";
import { vaultFixture } from "../support/stores.js";

test("an intermediate CA alone is enough to trust a server, and its sibling is not", async (t) => {
  const { root, generate } = await vaultFixture.open(t);
  const issue = async (name, parameters) =>
    (await generate(`${root}/${name}`, "certificate", { common_name: name, ...parameters })).value.reveal();
  await issue("root", { is_ca: true });
  const issuer = await issue("issuer", { is_ca: true, ca: `${root}/root` });
  const sibling = await issue("sibling", { is_ca: true, ca: `${root}/root` });
  const leaf = await issue("leaf", { ca: `${root}/issuer`, alternative_names: ["127.0.0.1"] });
  const tls = { cert: leaf.certificate + issuer.certificate, key: leaf.private_key };
  const port = await listen(
    t,
    createServer(tls, (_request, response) => response.end()),
  );
  const trusting = ({ certificate }) => {
    const { signal } = new AbortController();
    const transport = new Transport({ tls: { authorities: [certificate] }, timeoutMilliseconds: 45_000, signal });
    t.teardown(() => transport.close());
    return transport.send({ method: "GET", url: new URL(`https://127.0.0.1:${port}`) });
  };

  t.is((await trusting(issuer)).status, 200);
  t.is((await t.throwsAsync(trusting(sibling))).fault, "untrusted");
});
