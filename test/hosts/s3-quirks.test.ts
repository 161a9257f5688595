import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { GetObjectTaggingCommand, HeadObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import test from "ava";
import { loopbackPgBlock } from "../../src/state/backend/loopback.js";
import { apply, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { listen } from "../support/fault-proxy.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";
import { s3Error, s3Proxy } from "../support/s3.js";
import { stopServers, teamBackends } from "../support/team-backends.js";

test.after.always(stopServers);

// Each change leaves a file, which shows whether a run got as far as changing anything.
const configuration = `
variable "run" { default = "1" }
resource "terraform_data" "it" {
  triggers_replace = "canary \${var.run}"
  provisioner "local-exec" { command = "touch ran-\${var.run}" }
}`;

/** Terraform's own s3 backend has applied once behind the quirk, which shows that the quirk lets it work. */
async function afterOwnBackend(t, quirk, { settings = "", query = "", env = {} } = {}) {
  const backend = await teamBackends.s3();
  const AWS_ENDPOINT_URL = await s3Proxy(t, backend.server, quirk);
  const variables = { ...backend.environment, AWS_ENDPOINT_URL, ...env };
  const ws = await encryptedWorkspace(await keyKinds.credhub(t), configuration, variables, "terraform");
  const useBackend = (block) => ws.write("backend.tf", `terraform {\n${block}\n}\n`);
  useBackend(backend.block.replaceAll(backend.server.endpoint, AWS_ENDPOINT_URL).replace("{", `{\n${settings}`));
  await ws.must(["init"]);
  await ws.apply();
  const source = backend.source + query;
  const wrapped = (args, more = []) => ws.tryExec(args, ["--state", source, ...more]);
  const takeOver = () => {
    useBackend(loopbackPgBlock);
    return wrapped(["init", "-reconfigure"], ["--from-plaintext"]);
  };
  return { ...ws, backend, source, wrapped, takeOver };
}

const isStateWrite = ({ method, key, body }) =>
  method === "PUT" && key.endsWith(".tfstate") && body.includes("lineage");

function everyOther(matches, reply) {
  let count = 0;
  return (request) => matches(request) && count++ % 2 === 0 && reply;
}

const quirks = [
  ({ headers }) => headers["if-match"]?.includes('"') && s3Error(412, "PreconditionFailed"),
  ({ query }) => query.get("prefix")?.startsWith("env:") && s3Error(403, "AccessDenied"),
  ({ method, headers }) =>
    method === "PUT" && !headers["x-amz-server-side-encryption-customer-key"] && s3Error(403, "AccessDenied"),
  everyOther(isStateWrite, s3Error(400, "RequestTimeout")),
];

test("a bucket that refuses quoted ETags, hides workspaces, demands a customer's key and times out works", async (t) => {
  const ws = await afterOwnBackend(t, (request) => quirks.reduce((reply, quirk) => reply || quirk(request), false), {
    settings: "encrypt = true",
    query: "?encrypt=true",
    env: { AWS_SSE_CUSTOMER_KEY: randomBytes(32).toString("base64") },
  });

  await succeeded(ws.takeOver());
  await succeeded(ws.wrapped([...apply, "-var=run=2"]));

  t.regex((await ws.ours("state decrypt", [ws.source])).stdout, /canary 2/);
  t.is(await ws.backend.server.get(`${ws.backend.key}.tflock`), undefined);
});

test("an identity that may lock but not write changes nothing, where Terraform's own backend loses the change", async (t) => {
  let isDenied = false;
  const ws = await afterOwnBackend(
    t,
    ({ method, key }) => isDenied && method === "PUT" && key.endsWith(".tfstate") && s3Error(403, "AccessDenied"),
  );
  isDenied = true;
  await ws.fails(...apply, "-var=run=own");
  t.true(ws.has("ran-own") && ws.has("errored.tfstate"));
  ws.write("errored.tfstate", "");
  isDenied = false;
  await succeeded(ws.takeOver());
  isDenied = true;

  for (const lock of ["-lock=true", "-lock=false"])
    t.regex((await ws.wrapped([...apply, lock, "-var=run=2"])).text, /403 \(AccessDenied\) to a request to write/);

  t.false(ws.has("ran-2") || ws.has("errored.tfstate"));
  await succeeded(ws.wrapped(["plan"]));
});

/** The real server has no KMS, so the proxy keeps these headers for it. */
function withKms(objects) {
  const names = ["x-amz-server-side-encryption", "x-amz-server-side-encryption-aws-kms-key-id"];
  return ({ method, key, headers, body }) => {
    const given = Object.fromEntries(names.flatMap((name) => (headers[name] ? [[name, headers[name]]] : [])));
    for (const name of names) delete headers[name];
    if (isStateWrite({ method, key, body })) objects.set(key, given);
    return { headers: objects.get(key) };
  };
}

test("a rekey keeps the object's KMS key, tags and metadata, and Terraform opens it afterwards", async (t) => {
  const objects = new Map();
  const kmsKey = "0c1d2e3f-4a5b-4c6d-8e7f-0a1b2c3d4e5f";
  const ws = await afterOwnBackend(t, withKms(objects), { settings: `encrypt = true\nkms_key_id = "${kmsKey}"` });
  const { server, key: Key, stored } = ws.backend;
  const object = { Bucket: "state", Key };
  const settings = { Metadata: { team: "a" }, CacheControl: "no-store", StorageClass: "STANDARD_IA" };
  await server.client.send(
    new PutObjectCommand({ ...object, ...settings, Body: await stored(), Tagging: "cost=a%20b" }),
  );
  const underKms = objects.get(Key);
  t.true(Object.values(underKms).includes(kmsKey));

  await ws.ours("state rekey", ["--from-plaintext", ws.source]);
  t.notRegex(await stored(), /canary/);
  await ws.ours("state rekey", ["--to-plaintext", `${ws.source}?encrypt=true`]);

  t.deepEqual(objects.get(Key), underKms);
  t.like(await server.client.send(new HeadObjectCommand(object)), settings);
  t.deepEqual((await server.client.send(new GetObjectTaggingCommand(object))).TagSet, [{ Key: "cost", Value: "a b" }]);
  t.false((await ws.plan()).hasChanges);
});

/** The stand-in has the lock table "locks", and another table whose items nobody may ask for. */
async function dynamoDb(t) {
  const items = new Map();
  const server = createServer(async (request, response) => {
    const { TableName, ExclusiveStartTableName, Key, Item } = await json(request);
    const operations = {
      ListTables: () =>
        ExclusiveStartTableName ? { TableNames: ["locks"] } : { TableNames: ["app"], LastEvaluatedTableName: "app" },
      DescribeTable: () => ({ Table: { KeySchema: [{ AttributeName: TableName === "locks" ? "LockID" : "id" }] } }),
      GetItem: () => t.is(TableName, "locks") && { Item: items.get(Key.LockID.S) },
      PutItem: () => items.set(Item.LockID.S, Item) && {},
      DeleteItem: () => items.delete(Key.LockID.S) && {},
    };
    response.end(JSON.stringify(operations[request.headers["x-amz-target"].split(".")[1]]()));
  });
  return { items, AWS_ENDPOINT_URL_DYNAMODB: `http://127.0.0.1:${await listen(t, server)}` };
}

test("a rekey leaves a state alone whose checksum is in DynamoDB, from its own folder or any other", async (t) => {
  const { items, ...env } = await dynamoDb(t);
  const ws = await afterOwnBackend(t, () => undefined, { settings: 'dynamodb_table = "locks"', env });
  const args = ["state", "rekey", "--name", "/test/state-key", "--from-plaintext", ws.source];
  const rekeyIn = (cwd) => cli(args, { cwd, env: ws.env });

  t.regex((await rekeyIn(ws.folder)).stderr, /This folder's s3 backend has a dynamodb_table/);
  t.regex((await rekeyIn(temporaryFolder())).stderr, /The DynamoDB table "locks" has the item "state.*-md5"/);
  t.false((await ws.plan()).hasChanges);

  for (const item of items.values()) item.Digest = { S: "of an earlier state" };
  await succeeded(rekeyIn(temporaryFolder()));
  t.notRegex(await ws.backend.stored(), /canary/);
});
