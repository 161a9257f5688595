import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { faultProxy } from "../support/fault-proxy.js";
import { onEachStore } from "../support/matrix.js";
import { cli, temporaryFolder } from "../support/process.js";
import { connect, devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

// A process that outgrew this would crash, and print no message of ours.
const capped = { NODE_OPTIONS: "--max-old-space-size=128" };

test("a secret that is too large or too deep, and too many names, fail the plan", async (t) => {
  const { environment } = await devServer(t);
  const ws = await workspace(
    "tofu",
    { ...environment, ...capped },
    `
resource "credhub_generic" "it" {
  for_each     = toset(["large", "deep", "bottomless"])
  name         = "/\${each.key}"
  type         = "json"
  data_json_wo = file(each.key)
}
data "credhub_secrets" "many" { names = split(",", file("names")) }`,
  );
  ws.write("large", JSON.stringify({ a: "x".repeat(20_000_000) }));
  ws.write("deep", "[".repeat(101) + "]".repeat(101));
  ws.write("bottomless", "[".repeat(1_000_000));
  ws.write("names", Array.from({ length: 50_001 }, (_, index) => `/n${index}`).join());

  const { errors, text } = await ws.fails("plan");

  t.deepEqual(errors.sort(), [
    "Error: Invalid data_json_wo",
    "Error: Invalid data_json_wo",
    "Error: Request refused",
    "Error: The value is too large",
  ]);
  t.regex(text, /nested more than 100 levels/);
  t.regex(text, /At most 50000 secrets/);
});

onEachStore("a reply that is too large or too deep is refused", async (t, { root, environment }) => {
  const proxy = await faultProxy(t, environment);
  const cases = [
    ["x".repeat(9 * 2 ** 20), /larger than the limit of 8 MiB/],
    ["[".repeat(5000) + "]".repeat(5000), /nested more than 100 levels/],
    [JSON.stringify({ data: "x".repeat(7 * 2 ** 20) }), /does not have the expected form/],
  ];
  for (const [body, message] of cases) {
    proxy.fault = ({ url }) => /\/data[/?]/.test(url) && { status: 200, body };
    t.regex(
      (await cli(["doctor", "--name", `${root}/a`], { env: { ...proxy.environment, ...capped } })).stdout,
      message,
    );
  }
});

const paddedPastSecretLimit = (reply) => JSON.stringify(reply) + " ".repeat(9 * 2 ** 20);

test("CredHub's list of certificates may be larger than a reply about one secret", async (t) => {
  const proxy = await faultProxy(t, (await devServer(t)).environment);
  const body = paddedPastSecretLimit({
    certificates: [{ id: "1", name: "/a", signed_by: "/ca", signs: [], versions: [] }],
  });
  proxy.fault = ({ url }) => url === "/api/v1/certificates" && { status: 200, body };

  t.deepEqual(await (await connect(t, proxy.environment)).authorities.list(), [{ name: "/a", signer: "/ca" }]);
});

test('a listing of a Vault folder named "data" may be larger than a reply about one secret', async (t) => {
  const { root, environment } = await vaultFixture.open(t);
  const proxy = await faultProxy(t, environment);
  const body = paddedPastSecretLimit({ data: { keys: ["a"] } });
  proxy.fault = ({ url }) => url.includes("list=true") && { status: 200, body };

  t.deepEqual(await (await connect(t, proxy.environment)).list(`${root}/data`), [`${root}/data/a`]);
});

test("a state past the limit is refused by its size", async (t) => {
  const path = join(temporaryFolder(), "huge.tfstate");
  writeFileSync(path, "");
  truncateSync(path, 2 ** 32);

  t.regex((await cli(["state", "inspect", path], { env: capped })).stderr, /larger than the limit of 384 MiB/);
});
