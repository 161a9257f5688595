import { hash } from "node:crypto";
import { Readable } from "node:stream";
import {
  DeleteObjectCommand,
  GetObjectAclCommand,
  GetObjectCommand,
  GetObjectTaggingCommand,
  PutObjectCommand,
  paginateListObjectsV2,
} from "@aws-sdk/client-s3";
import { EncryptionError } from "../../../encryption/errors.js";
import type { S3Address } from "../../addresses/s3-address.js";
import { connect } from "./client.js";
import { hasCode, s3Failure, statusOf } from "./failures.js";
import {
  type CustomerKey,
  configuredSettings,
  customerKeyIn,
  type ObjectSettings,
  type StoredSettings,
} from "./object-settings.js";

const failedCondition = ["PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"];

/** Most servers take an ETag in If-Match as they gave it, some only without its quotes, and some take none. */
const ifMatchForms = () => [(tag: string) => tag, (tag: string) => tag.replaceAll('"', "")];

function requireTag(tag: string | undefined): string {
  if (tag) return tag;
  throw new EncryptionError("The reply from S3 has no ETag. Check that no proxy or login page answers in its place.");
}

/** An expected error code is no failure, and makes the result undefined. */
const attempt = <T>(action: string, expected: string[], request: Promise<T>) =>
  request.catch((error: unknown) =>
    hasCode(error, ...expected) ? undefined : Promise.reject(s3Failure(error, action)),
  );

export type Bucket = Awaited<ReturnType<typeof openBucket>>;

/** A bucket offers only the few requests that state needs. An object's version is its ETag. */
export async function openBucket(address: S3Address, variables: NodeJS.ProcessEnv) {
  const Bucket = address.bucket;
  const customerKey = customerKeyIn(variables);
  const settings = configuredSettings(address, customerKey);
  const { client, transport } = await connect(address, variables);
  const untriedForms = { write: ifMatchForms(), delete: ifMatchForms() };

  /** S3 answers 400 both to a read that lacks the object's customer key, and to one that brings a key for no reason. */
  function getObject(Key: string, Range: string | undefined) {
    const send = async (key: CustomerKey | undefined) => ({
      headers: await client.send(new GetObjectCommand({ Bucket, Key, Range, ...key })),
      customerKey: key,
    });
    const [first, second] = settings.state.SSECustomerKey ? [customerKey] : [undefined, customerKey];
    return send(first).catch((error: unknown) =>
      customerKey && statusOf(error) === 400 ? send(second) : Promise.reject(error),
    );
  }

  /** Only NoSuchKey means that there is no object: a bare 404 may come from a proxy or a wrong endpoint. */
  async function get(Key: string, Range?: string) {
    // An empty object has no range to give.
    const reply = await attempt("read", Range ? ["NoSuchKey", "InvalidRange"] : ["NoSuchKey"], getObject(Key, Range));
    if (!reply) return undefined;
    const { Body, ETag } = reply.headers;
    // The transport delivers the body in one piece, which the SDK's own helpers would copy.
    const [bytes = Buffer.alloc(0)]: Buffer[] = Body instanceof Readable ? await Body.toArray() : [];
    return { ...reply, bytes, version: requireTag(ETag) };
  }

  const firstByte = (Key: string) => get(Key, "bytes=0-0");

  /**
   * Sends a request on condition that the object is at `version`, and gives undefined if it is not. If the server
   * refuses the condition although it holds, the next form of it is tried. With none left, the version is checked just
   * before the request, and the state's lock covers the gap.
   */
  async function ifAtVersion<T>(
    action: keyof typeof untriedForms,
    Key: string,
    version: string,
    send: (IfMatch?: string) => Promise<T>,
  ): Promise<T | undefined> {
    const forms = untriedForms[action];
    const isAtVersion = async () => (await firstByte(Key))?.version === version;
    for (let form = forms[0]; form; form = forms[0]) {
      try {
        return await send(form(version));
      } catch (error) {
        if (!hasCode(error, ...failedCondition) && statusOf(error) !== 501) throw s3Failure(error, action);
        if (!(await isAtVersion())) return undefined;
        forms.shift();
      }
    }
    return (await isAtVersion()) ? attempt(action, [], send()) : undefined;
  }

  return {
    settings,
    get,

    /** The result is undefined if the object is not at `version`, or if it exists although no version is given. */
    async put(Key: string, Body: Buffer, version: string | undefined, objectSettings: ObjectSettings) {
      const input = { ...objectSettings, Bucket, Key, Body, ContentMD5: hash("md5", Body, "base64") };
      const reply = await (version
        ? ifAtVersion("write", Key, version, (IfMatch) => client.send(new PutObjectCommand({ ...input, IfMatch })))
        : attempt("write", failedCondition, client.send(new PutObjectCommand({ ...input, IfNoneMatch: "*" }))));
      return reply && requireTag(reply.ETag);
    },

    /**
     * Finds out whether the object may be written, and changes nothing. A server checks permissions first, and then
     * refuses this write for its condition if the object exists, and for its wrong checksum if it does not.
     */
    async checkWritable(Key: string, objectSettings: ObjectSettings): Promise<void> {
      const probe = { Body: Buffer.from("{}"), ContentMD5: hash("md5", "", "base64"), IfNoneMatch: "*" };
      const command = new PutObjectCommand({ ...objectSettings, Bucket, Key, ...probe });
      // Servers differ in their code for a wrong checksum. The lock file's write has shown that the settings are valid.
      const sending = client.send(command).catch((error: unknown) => statusOf(error) !== 400 && Promise.reject(error));
      const written = await attempt("write", failedCondition, sending);
      if (written) await attempt("delete", [], client.send(new DeleteObjectCommand({ Bucket, Key })));
    },

    /** With a version, a request that is repeated after a lost reply cannot remove the object's successor. */
    async remove(Key: string, version?: string): Promise<void> {
      const send = (IfMatch?: string) => client.send(new DeleteObjectCommand({ Bucket, Key, IfMatch }));
      await (version ? ifAtVersion("delete", Key, version, send) : attempt("delete", ["NoSuchKey"], send()));
    },

    /** The s3 backend needs no right to read tags or ACLs, and some servers have neither. */
    async settingsOf(Key: string): Promise<StoredSettings | undefined> {
      const stored = await firstByte(Key);
      if (!stored) return undefined;
      const optional = ["AccessDenied", "NotImplemented"];
      const [tagging, acl] = await Promise.all([
        attempt(
          "read tags",
          stored.headers.TagCount ? [] : optional,
          client.send(new GetObjectTaggingCommand({ Bucket, Key })),
        ),
        attempt("read the ACL", optional, client.send(new GetObjectAclCommand({ Bucket, Key }))),
      ]);
      const tags = tagging?.TagSet?.map(({ Key = "", Value = "" }): [string, string] => [Key, Value]);
      return { ...stored, tags: tags ?? [], acl: acl ?? {} };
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
