import { rmSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { zipSync } from "fflate";
import { startMoto } from "../../../scripts/moto.js";
import { toolsBin } from "../../../scripts/paths.js";
import { createPluginCertificate } from "../../../src/plugin/certificate.js";
import { cli, succeeded, temporaryFolder } from "../../support/process.js";
import { hosts, workspace } from "../../support/workspace.js";
import { bridgedSource, requiring, variables, watched } from "../real-providers.js";

const types = "aws azurerm google grafana helm keycloak kubernetes local postgresql restapi vault".split(" ");
const mirror = temporaryFolder();
const originalSource = (type) => `registry.terraform.io/hashicorp/${type}`;
const reports = {};

const using = (host, type, source, environment = {}, hcl = "") =>
  workspace(host, environment, hcl, {
    requirements: requiring({ credhub: null, [type]: source }),
    mirrors: [mirror, join(toolsBin, `${type}-provider`)],
    launch: true,
  });

test.before(async () => {
  for (const type of types) {
    const { folder } = await using("terraform", type, originalSource(type));
    const extra = type === "aws" ? ["--argument", "aws_lambda_function.environment.variables"] : [];
    const { stdout } = await succeeded(
      cli(["bridge", `hashicorp/${type}`, "--dir", mirror, "--json", ...extra], { cwd: folder }),
    );
    reports[type] = JSON.parse(stdout);
  }
});

/** Lists, for each sensitive argument in a host's own JSON schema, whether it has a write-only twin. */
function twinsIn({ attributes = {}, block_types = {} }) {
  const own = Object.entries(attributes).flatMap(
    ([name, { sensitive, write_only, required, optional, nested_type }]) => [
      ...(sensitive && !write_only && (required || optional) ? [attributes[`${name}_wo`]?.write_only === true] : []),
      ...(nested_type ? twinsIn(nested_type) : []),
    ],
  );
  return [...own, ...Object.values(block_types).flatMap(({ block }) => twinsIn(block))];
}

for (const host of hosts) {
  test.serial(`${host} accepts the bridged schemas of eleven providers, with at least 1,000 twins`, async (t) => {
    const all = [];
    for (const type of types) {
      const ws = await using(host, type, bridgedSource(type));
      const { provider_schemas } = JSON.parse((await ws.must(["providers", "schema", "-json"])).stdout);
      const found = Object.values(provider_schemas[bridgedSource(type)].resource_schemas).flatMap(({ block }) =>
        twinsIn(block),
      );
      const { added, own, refused } = reports[type];
      t.log(
        `${type}: ${found.filter(Boolean).length} of ${found.length}; ${added.length} added, ${own.length} own, ${refused.length} refused`,
      );
      all.push(...found);
    }
    t.log(`${all.filter(Boolean).length} of ${all.length} sensitive arguments have a twin`);
    t.true(all.filter(Boolean).length >= 1000);
  });

  test.serial(`${host}: aws keeps a server certificate's key and a Lambda's variables out of state`, async (t) => {
    const environment = await startMoto();
    const hcl = (twins) => `
${twins ? variables : 'variable "secret" { sensitive = true }'}
variable "key" { ${twins ? "ephemeral" : "sensitive"} = true }
variable "certificate" {}
resource "aws_iam_server_certificate" "web" {
  name             = "web"
  certificate_body = var.certificate
  ${twins ? "private_key_wo = var.key\nprivate_key_wo_version = var.revision" : "private_key = var.key"}
}
resource "aws_iam_role" "app" {
  name = "app"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}
resource "aws_lambda_function" "app" {
  function_name = "app"
  role          = aws_iam_role.app.arn
  runtime       = "python3.12"
  handler       = "app.handle"
  filename      = "app.zip"
  environment {
    ${twins ? 'variables = { MODE = "live" }\nvariables_wo = { TOKEN = var.secret }\nvariables_wo_version = var.revision' : 'variables = { MODE = "live", TOKEN = var.secret }'}
  }
}`;
    const round = (revision) => {
      const { cert, key } = createPluginCertificate();
      return { certificate: cert, key, secret: `lambda-canary-${revision}`, revision };
    };
    const leaks = ({ leaksOf }, { key, secret }) => [leaksOf(key.split("\n")[1]), leaksOf(secret)];
    async function remoteVariables() {
      const authorization = "AWS4-HMAC-SHA256 Credential=testing/20200101/us-east-1/lambda/aws4_request";
      const reply = await fetch(`${environment.AWS_ENDPOINT_URL}/2015-03-31/functions/app`, {
        headers: { authorization },
      });
      return (await reply.json()).Configuration?.Environment.Variables;
    }
    const [first, second, third] = [1, 2, 3].map(round);
    const ws = watched(await using(host, "aws", originalSource("aws"), environment, hcl(false)));
    ws.write("app.zip", zipSync({ "app.py": Buffer.from("def handle(event, context): pass") }));

    const control = await ws.change(first);
    t.deepEqual(leaks(control, first), Array(2).fill(["state", "plan", "log"]));

    ws.write("versions.tf", requiring({ credhub: null, aws: bridgedSource("aws") }));
    await ws.must(["state", "replace-provider", "-auto-approve", originalSource("aws"), bridgedSource("aws")]);
    await ws.must(["init"]);
    t.is((await ws.change(first)).summary, "no changes");

    ws.configure(hcl(true));
    const moved = await ws.change(first);
    t.like(moved, { summary: "0 to add, 2 to change, 0 to destroy", errors: [] });
    // A plan holds the state that it starts from.
    t.deepEqual(leaks(moved, first), [["plan"], ["plan"]]);

    async function changes(values, summary, ...args) {
      const changed = await ws.change(values, ...args);
      t.like(changed, { summary, errors: [] });
      t.deepEqual(
        [first, second, third].flatMap((one) => leaks(changed, one).flat()),
        [],
        summary,
      );
    }
    await changes(second, "1 to add, 1 to change, 1 to destroy");
    t.deepEqual(await remoteVariables(), { MODE: "live", TOKEN: second.secret });
    await changes(second, "no changes");

    await ws.must(["state", "rm", "aws_lambda_function.app", "aws_iam_server_certificate.web"]);
    ws.write(
      "imports.tf",
      'import {\nto = aws_lambda_function.app\nid = "app"\n}\nimport {\nto = aws_iam_server_certificate.web\nid = "web"\n}',
    );
    await changes(second, "2 to import, 0 to add, 2 to change, 0 to destroy");
    t.deepEqual(await remoteVariables(), { MODE: "live", TOKEN: second.secret });
    rmSync(ws.path("imports.tf"));

    await changes(second, "0 to add, 0 to change, 3 to destroy", "-destroy");
    await changes(third, "3 to add, 0 to change, 0 to destroy");
    t.deepEqual(await remoteVariables(), { MODE: "live", TOKEN: third.secret });
  });
}
