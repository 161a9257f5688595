// An s3 backend with a dynamodb_table keeps each state's MD5 there, and refuses a state that no longer matches it. The
// bucket does not show that, so the region's lock tables are asked. Nothing is ever written to them.
import aws4 from "aws4";
import pMap from "p-map";
import * as v from "valibot";
import { EncryptionError } from "../../../encryption/errors.js";
import { Transport } from "../../../http/transport.js";
import { quoted } from "../../../secrets/text.js";
import { parseAddress } from "../../../stores/setting-sources.js";
import { objectNameOf, parseS3Address } from "../../addresses/s3-address.js";
import { stateTransportSettings } from "../location.js";
import { awsVariable, connect } from "./client.js";

// A network may let requests reach S3 alone.
const timeoutMilliseconds = 10_000;

const replySchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.partial(
    v.object({
      TableNames: v.array(v.string()),
      LastEvaluatedTableName: v.string(),
      Table: v.object({ KeySchema: v.array(v.object({ AttributeName: v.string() })) }),
      Item: v.object({ Digest: v.object({ S: v.string() }) }),
    }),
  ),
);

/**
 * Opens the lock tables that the identity of `source` can find. Many identities and networks allow S3 alone, so a failed
 * search finds none. Once a table is found, only a denial excuses it from being read.
 */
export async function openLockTables(source: string, variables: NodeJS.ProcessEnv) {
  const s3 = await connect(parseS3Address(source), variables);
  const transport = new Transport({ tls: s3.tls, ...stateTransportSettings(variables), timeoutMilliseconds });
  const endpoint = awsVariable(variables, "AWS_ENDPOINT_URL_DYNAMODB", "AWS_DYNAMODB_ENDPOINT", "AWS_ENDPOINT_URL");

  async function send(operation: string, input: object) {
    const region = await s3.client.config.region();
    const domain = region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    const url = endpoint ? parseAddress(endpoint) : new URL(`https://dynamodb.${region}.${domain}`);
    const body = JSON.stringify(input);
    const headers = { "content-type": "application/x-amz-json-1.0", "x-amz-target": `DynamoDB_20120810.${operation}` };
    const request = { service: "dynamodb", region, host: url.host, path: url.pathname, method: "POST", headers, body };
    const signed = Object.entries(aws4.sign(request, await s3.client.config.credentials()).headers ?? {});
    const reply = await transport.send({
      method: "POST",
      url,
      body,
      headers: Object.fromEntries(signed.map(([name, value]) => [name.toLowerCase(), String(value)])),
    });
    if (reply.status !== 200 && !reply.body.includes("AccessDenied")) throw new Error("DynamoDB refused a request.");
    return v.parse(replySchema, reply.body.toString());
  }
  const ask = (operation: string, input: object) => send(operation, input).catch(() => undefined);

  async function listTables(ExclusiveStartTableName?: string): Promise<string[]> {
    const { TableNames = [], LastEvaluatedTableName: last } =
      (await ask("ListTables", { ExclusiveStartTableName })) ?? {};
    return last ? [...TableNames, ...(await listTables(last))] : TableNames;
  }

  /** A lock table is known by the name of its key, so no item of any other table is read. */
  async function findLockTables(): Promise<string[]> {
    // The credentials of another maker's S3 server are not sent to Amazon.
    if (s3.hasOwnEndpoint && !endpoint) return [];
    const ifLockTable = async (TableName: string) =>
      (await ask("DescribeTable", { TableName }))?.Table?.KeySchema[0]?.AttributeName === "LockID" ? [TableName] : [];
    return (await pMap(await listTables(), ifLockTable, { concurrency: 8 })).flat();
  }
  const tables = await findLockTables();

  return {
    /** Returns each MD5 that is on record for a state, with the table and the item that hold it. */
    async digestsOf(state: string) {
      const address = parseS3Address(state);
      const item = `${address.bucket}/${objectNameOf(address)}-md5`;
      const found = await pMap(tables, async (table) => {
        const reply = await ask("GetItem", { TableName: table, Key: { LockID: { S: item } }, ConsistentRead: true });
        if (!reply) {
          throw new EncryptionError(
            `The DynamoDB table ${quoted(table)} may hold the state's checksum, and could not be read. ` +
              "The state was left as it is, so run the command again.",
          );
        }
        return reply.Item ? [{ table, item, md5: reply.Item.Digest.S }] : [];
      });
      return found.flat();
    },
    close() {
      transport.close();
      s3.transport.close();
    },
  };
}
