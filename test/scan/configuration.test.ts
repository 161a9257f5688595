import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { zipSync } from "fflate";
import { cli, temporaryFolder } from "../support/process.js";
import { devServer } from "../support/stores.js";

const secret = "canary-in-a-configuration";
const source = `# é, which takes two bytes
resource "a" "heredoc" {
  text = <<EOT
resource "a" "lookalike" {
  inner = "${secret}"
EOT
}
resource "a" "commented" {
  note = "<<EOT" # <<EOT
  tags = {
    token = "${secret}"
  }
}
`;

test("a secret in a plan's configuration is placed by its syntax, or else by its file", async (t) => {
  const { set, environment } = await devServer(t);
  await set("/test/token", "value", secret);
  const files = {
    "plain.tf": source,
    "windows.tf": `\uFEFF${source.replaceAll("\n", "\r\n")}`,
    "broken.tf": `locals { ${secret} "`,
    "main.tf.json": JSON.stringify({ locals: { token: secret } }),
  };
  const entries = Object.entries(files).map(([name, text]) => [`tfconfig/m-/${name}`, Buffer.from(text)]);
  const plan = join(temporaryFolder(), "saved.plan");
  writeFileSync(plan, zipSync({ tfplan: Buffer.from([8, 3]), ...Object.fromEntries(entries) }));

  const { stdout, output } = await cli(["scan", "--json", plan], { env: environment });

  t.false(output.includes("canary"));
  t.deepEqual(
    JSON.parse(stdout).findings.map(({ section, address, attribute }) => [section, address, attribute]),
    [
      ["tfconfig/m-/plain.tf:3", "a.heredoc", "text"],
      ["tfconfig/m-/plain.tf:11", "a.commented", "token"],
      ["tfconfig/m-/windows.tf:3", "a.heredoc", "text"],
      ["tfconfig/m-/windows.tf:11", "a.commented", "token"],
      ["tfconfig/m-/broken.tf", null, null],
      ["tfconfig/m-/main.tf.json", null, null],
    ],
  );
});
