import { rmSync, writeFileSync } from "node:fs";
import { createServer, request as send } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { CreateBucketCommand, GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import aws4 from "aws4";
import { listen } from "./fault-proxy.js";
import { freePort, start, temporaryFolder } from "./process.js";

// These variables are set in the test's own process too, because it also uses the SDK.
process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const parts = ["master", "volume", "filer", "s3"];

const identity = (name, actions) => ({
  name,
  actions,
  credentials: [{ accessKey: name, secretKey: `${name}-secret` }],
});
export const keysOf = (name) => ({ AWS_ACCESS_KEY_ID: name, AWS_SECRET_ACCESS_KEY: `${name}-secret` });

/** SeaweedFS listens only on loopback. It has the bucket "state", and the identities "admin" and "lister". */
export async function startS3(t) {
  const folder = temporaryFolder();
  const identities = [identity("admin", ["Admin", "Read", "Write", "List"]), identity("lister", ["List"])];
  writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
  const ports = {};
  for (const name of parts.flatMap((part) => [`${part}.port`, `${part}.port.grpc`])) {
    let port;
    do port = await freePort();
    while (Object.values(ports).includes(port));
    ports[name] = port;
  }
  const settings = {
    ...ports,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    dir: folder,
    "master.telemetry": false,
    "master.peers": "none",
    "master.volumeSizeLimitMB": 500,
    "volume.max": 100,
    "volume.minFreeSpace": "1MiB",
    "filer.localSocket": join(folder, "filer.sock"),
    s3: true,
    "s3.config": join(folder, "s3.json"),
    "s3.localSocket": join(folder, "s3.sock"),
    "s3.port.iceberg": 0,
  };
  const flags = Object.entries(settings).map(([name, value]) => `-${name}=${value}`);
  const server = start("weed", ["-logtostderr", "server", ...flags], { cwd: folder });
  t.teardown(async () => {
    server.child.kill("SIGKILL");
    await server.finished;
    // No flag moves these sockets.
    for (const part of parts) rmSync(`/tmp/seaweedfs-${part}-grpc-${ports[`${part}.port.grpc`]}.sock`, { force: true });
  });

  const endpoint = `http://127.0.0.1:${ports["s3.port"]}`;
  const credentials = { accessKeyId: "admin", secretAccessKey: "admin-secret" };
  // SeaweedFS answers a sound request with a 500 now and then, so the SDK keeps its retries.
  const client = new S3Client({ endpoint, region: "us-east-1", credentials });
  const put = (Key, Body) => client.send(new PutObjectCommand({ Bucket: "state", Key, Body }));
  const get = (Key) =>
    client.send(new GetObjectCommand({ Bucket: "state", Key })).then(
      ({ Body }) => Body.transformToString(),
      (error) => (error.name === "NoSuchKey" ? undefined : Promise.reject(error)),
    );
  await server.printed(/Start Seaweed S3 API Server/);
  // A request that was answered with a 500 may still have made the bucket, and then each repeat finds it there.
  const bucketExists = ({ name }) => ["BucketAlreadyOwnedByYou", "BucketAlreadyExists"].includes(name);
  const createBucket = () => client.send(new CreateBucketCommand({ Bucket: "state" }));
  await server.reached(() => createBucket().then(Boolean, bucketExists), "a bucket");
  await server.reached(() => put("ready", "yes").then(Boolean, () => false), "a first object");

  // With AWS_ENDPOINT_URL set, a request for any AWS service goes to this server.
  const environment = { ...keysOf("admin"), AWS_REGION: "us-east-1", AWS_ENDPOINT_URL: endpoint };
  return { environment, endpoint, client, get, put };
}

export const s3Error = (status, code) => ({
  status,
  body: `<Error><Code>${code}</Code><Message>No.</Message></Error>`,
});

/**
 * The proxy gives the real server a quirk. `quirk(request)` may change the request's headers, and may return a reply
 * as `{ status, body }`, or `{ headers }` to add to the server's reply. Requests are signed again as "admin".
 */
export async function s3Proxy(t, { endpoint }, quirk) {
  const { hostname, port, host } = new URL(endpoint);
  const server = createServer(async (incoming, response) => {
    const { method, url: path } = incoming;
    const { authorization: _signature, expect: _expect, "x-amz-date": _date, ...headers } = incoming.headers;
    const body = await buffer(incoming);
    const { pathname, searchParams: query } = new URL(path, endpoint);
    const answer = quirk({ method, key: decodeURIComponent(pathname.slice("/state/".length)), query, headers, body });
    if (answer?.status) return response.writeHead(answer.status).end(answer.body);
    const request = { service: "s3", hostname, port, method, path, headers: { ...headers, host }, body };
    send(aws4.sign(request, { accessKeyId: "admin", secretAccessKey: "admin-secret" }), (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, { ...reply.headers, ...answer?.headers })),
    )
      .on("error", () => response.destroy())
      .end(body);
  });
  return `http://127.0.0.1:${await listen(t, server)}`;
}
