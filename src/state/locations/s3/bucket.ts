import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ObjectCannedACL,
  PutObjectCommand,
  type PutObjectCommandInput,
  paginateListObjectsV2,
  S3Client,
} from "@aws-sdk/client-s3";
import { EncryptionError } from "../../../encryption/errors.js";
import { overTransport } from "../../../http/aws-handler.js";
import { Transport } from "../../../http/transport.js";
import {
  Environment,
  invalid,
  parseAddress,
  parseFlag,
  readCertificates,
  type Setting,
  setting,
} from "../../../stores/setting-sources.js";
import type { S3Address } from "../../addresses/s3-address.js";
import { stateTransportSettings } from "../location.js";
import { bucketCredentials } from "./credentials.js";
import { hasCode, s3Failure } from "./failures.js";

const failedCondition = ["PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"];

const fromQuery = ({ settings }: S3Address, name: string) => setting(`The URL's ${name}`, settings.get(name));

function parseRegion(region: Setting | undefined): string | undefined {
  if (region && !/^[a-z\d]+(-+[a-z\d]+)*$/i.test(region.text.trim()))
    throw invalid(region, "is not a region's name. Write it as eu-west-1, without quotes.");
  return region?.text.trim();
}

function connect(address: S3Address, variables: NodeJS.ProcessEnv) {
  const variable = (...names: string[]) =>
    new Environment(variables, "STATE_").get(...names) ?? new Environment(variables).get(...names);
  const authorities = variable("AWS_CA_BUNDLE");
  const transport = new Transport({
    tls: { authorities: authorities && readCertificates(authorities) },
    ...stateTransportSettings(variables),
  });
  const region = parseRegion(fromQuery(address, "region") ?? variable("AWS_REGION", "AWS_DEFAULT_REGION"));
  const profile = (fromQuery(address, "profile") ?? new Environment(variables).get("STATE_AWS_PROFILE"))?.text.trim();
  const endpoint =
    fromQuery(address, "endpoint") ?? variable("AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL");
  const stsEndpoint = variable("AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL");
  // The transport repeats a failed request itself.
  const shared = { region, maxAttempts: 1, requestHandler: overTransport(transport) };
  // The SDK's notice about its future releases is of no use to the user of a bundled copy.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const client = new S3Client({
    ...shared,
    profile,
    endpoint: endpoint && parseAddress(endpoint).href,
    forcePathStyle: parseFlag(fromQuery(address, "use_path_style")),
    credentials: bucketCredentials(variables, profile, shared, stsEndpoint && parseAddress(stsEndpoint).href),
    // Every S3 server checks Content-MD5, whereas some refuse the SDK's newer checksums.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    expectContinueHeader: false,
  });
  return { client, transport };
}

/** A bucket's policy may demand the encryption and ACL settings of every write. */
function writeSettings(address: S3Address): Partial<PutObjectCommandInput> {
  const [kmsKey, acl] = [fromQuery(address, "kms_key_id"), fromQuery(address, "acl")];
  const ACL = Object.values(ObjectCannedACL).find((name) => name === acl?.text);
  if (acl && !ACL) throw invalid(acl, `must be one of: ${Object.values(ObjectCannedACL).join(", ")}.`);
  if (kmsKey) return { ACL, ServerSideEncryption: "aws:kms", SSEKMSKeyId: kmsKey.text };
  return { ACL, ServerSideEncryption: parseFlag(fromQuery(address, "encrypt")) ? "AES256" : undefined };
}

function requireTag(tag: string | undefined): string {
  if (tag) return tag;
  throw new EncryptionError("The reply from S3 has no ETag. Check that no proxy or login page answers in its place.");
}

export type Bucket = ReturnType<typeof openBucket>;

/** A bucket offers only the few requests that state needs. An object's version is its ETag. */
export function openBucket(address: S3Address, variables: NodeJS.ProcessEnv) {
  const Bucket = address.bucket;
  const everyWrite = { ...writeSettings(address), Bucket, ContentType: "application/json" };
  const { client, transport } = connect(address, variables);

  /** An expected error code is no failure, and makes the result undefined. */
  const attempt = <T>(action: string, expected: string[], request: Promise<T>) =>
    request.catch((error: unknown) =>
      hasCode(error, ...expected) ? undefined : Promise.reject(s3Failure(error, action)),
    );

  return {
    /** Only NoSuchKey means that there is no object: a bare 404 may come from a proxy or a wrong endpoint. */
    async get(Key: string, Range?: string) {
      // An empty object has no range to give.
      const absent = Range ? ["NoSuchKey", "InvalidRange"] : ["NoSuchKey"];
      const reply = await attempt("read", absent, client.send(new GetObjectCommand({ Bucket, Key, Range })));
      if (!reply) return undefined;
      // The transport delivers the body in one piece, which the SDK's own helpers would copy.
      const [bytes = Buffer.alloc(0)]: Buffer[] = reply.Body instanceof Readable ? await reply.Body.toArray() : [];
      return { bytes, version: requireTag(reply.ETag) };
    },

    /** The result is undefined if the object is not at `version`, or if it exists although no version is given. */
    async put(Key: string, Body: Buffer, version: string | undefined) {
      const condition = version ? { IfMatch: version } : { IfNoneMatch: "*" };
      const ContentMD5 = createHash("md5").update(Body).digest("base64");
      const command = new PutObjectCommand({ ...everyWrite, ...condition, Key, Body, ContentMD5 });
      const reply = await attempt("write", failedCondition, client.send(command));
      return reply && requireTag(reply.ETag);
    },

    /** With a version, a request that is repeated after a lost reply cannot remove the object's successor. */
    async remove(Key: string, IfMatch?: string): Promise<void> {
      const deleting = client.send(new DeleteObjectCommand({ Bucket, Key, IfMatch })).catch((error: unknown) => {
        // Some servers have conditions only for writes, which is all that the s3 backend asks of them.
        if (!hasCode(error, "NotImplemented")) throw error;
        return client.send(new DeleteObjectCommand({ Bucket, Key }));
      });
      await attempt("delete", ["PreconditionFailed", "NoSuchKey"], deleting);
    },

    async list(Prefix: string): Promise<string[]> {
      const names: string[] = [];
      try {
        for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix }))
          names.push(...Contents.flatMap(({ Key }) => Key ?? []));
      } catch (error) {
        throw s3Failure(error, "list objects");
      }
      return names;
    },

    close: () => transport.close(),
  };
}
