import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import test from "ava";
import { parseS3Address } from "../../src/state/addresses/s3-address.js";
import { connect } from "../../src/state/locations/s3/client.js";
import { openLockTables } from "../../src/state/locations/s3/dynamodb.js";
import { listen } from "../support/fault-proxy.js";
import { temporaryFolder } from "../support/process.js";
import { keysOf } from "../support/s3.js";

test("the region and the endpoint come from the profile and the file that the address names", async (t) => {
  const file = join(temporaryFolder(), "config");
  const profiles = `
[default]
region = default-1
endpoint_url = http://127.0.0.1:1
[profile state]
region = state-1
endpoint_url = http://127.0.0.1:2
[profile by-service]
region = state-1
endpoint_url = http://127.0.0.1:2
services = own
[services own]
s3 =
  endpoint_url = http://127.0.0.1:3
`;
  writeFileSync(file, profiles);
  // The client is only asked for its settings, and sends nothing.
  async function serverOf(query, variables = {}) {
    const address = parseS3Address(`s3://b/k?shared_config_files=${file}${query}`);
    const { client, transport, hasOwnEndpoint } = await connect(address, variables);
    transport.close();
    return [await client.config.region(), (await client.config.endpoint()).port, hasOwnEndpoint];
  }

  t.deepEqual(await serverOf(""), ["default-1", 1, true]);
  t.deepEqual(await serverOf("&profile=state"), ["state-1", 2, true]);
  t.deepEqual(await serverOf("", { STATE_AWS_PROFILE: "by-service" }), ["state-1", 3, true]);
  const variables = { AWS_REGION: "variable-1", AWS_ENDPOINT_URL: "http://127.0.0.1:4" };
  t.deepEqual(await serverOf("&profile=state", variables), ["variable-1", 4, true]);
});

test("a lock table that fails to answer is not taken for one without a checksum", async (t) => {
  let failure;
  const server = createServer((request, response) => {
    const [status, body] = {
      ListTables: [200, { TableNames: ["locks"] }],
      DescribeTable: [200, { Table: { KeySchema: [{ AttributeName: "LockID" }] } }],
      GetItem: [400, { __type: failure }],
    }[request.headers["x-amz-target"].split(".")[1]];
    response.writeHead(status).end(JSON.stringify(body));
  });
  const AWS_ENDPOINT_URL = `http://127.0.0.1:${await listen(t, server)}`;
  const tables = await openLockTables("s3://b/k", { ...keysOf("admin"), AWS_REGION: "us-east-1", AWS_ENDPOINT_URL });
  t.teardown(tables.close);

  failure = "ProvisionedThroughputExceededException";
  await t.throwsAsync(tables.digestsOf("s3://b/k"), { message: /table "locks" may hold the state's checksum/ });
  failure = "AccessDeniedException";
  t.deepEqual(await tables.digestsOf("s3://b/k"), []);
});
