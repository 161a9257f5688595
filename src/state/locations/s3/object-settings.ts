// An object's settings are what S3 keeps beside its bytes: its server-side encryption, ACL, tags and headers.
import {
  type GetObjectAclOutput,
  type GetObjectOutput,
  ObjectCannedACL,
  type Permission,
  type PutObjectCommandInput,
} from "@aws-sdk/client-s3";
import { invalid, parseFlag } from "../../../stores/setting-sources.js";
import { queryMap, querySetting, type S3Address } from "../../addresses/s3-address.js";
import { awsVariable } from "./client.js";

export type ObjectSettings = Omit<PutObjectCommandInput, "Bucket" | "Key" | "Body">;
export type CustomerKey = Pick<ObjectSettings, "SSECustomerAlgorithm" | "SSECustomerKey">;

export function customerKeyIn(variables: NodeJS.ProcessEnv): CustomerKey | undefined {
  const key = awsVariable(variables, "AWS_SSE_CUSTOMER_KEY");
  if (key && !/^[A-Za-z\d+/]{43}=$/.test(key.text.trim()))
    throw invalid(key, "is not a key. Give 32 bytes in base64, which makes 44 characters, without quotes.");
  return key && { SSECustomerAlgorithm: "AES256", SSECustomerKey: key.text.trim() };
}

/** As in the s3 backend, a KMS key and a customer's key count only with `encrypt`. */
function encryptionOf(address: S3Address, customerKey: CustomerKey | undefined): ObjectSettings {
  const kmsKey = querySetting(address, "kms_key_id");
  if (!parseFlag(querySetting(address, "encrypt"))) return {};
  if (kmsKey && customerKey) throw invalid(kmsKey, "and AWS_SSE_CUSTOMER_KEY are both set. Keep one of them.");
  if (kmsKey) return { ServerSideEncryption: "aws:kms", SSEKMSKeyId: kmsKey.text };
  return customerKey ?? { ServerSideEncryption: "AES256" };
}

function tagging(tags: [string, string][]): string | undefined {
  return tags.map((tag) => tag.map(encodeURIComponent).join("=")).join("&") || undefined;
}

/** Returns the settings that the address asks for, which a bucket's policy may demand of every write. */
export function configuredSettings(address: S3Address, customerKey: CustomerKey | undefined) {
  const acl = querySetting(address, "acl");
  const ACL = Object.values(ObjectCannedACL).find((name) => name === acl?.text);
  if (acl && !ACL) throw invalid(acl, `must be one of: ${Object.values(ObjectCannedACL).join(", ")}.`);
  const withTags = (name: string): ObjectSettings => ({
    ...encryptionOf(address, customerKey),
    ACL,
    ContentType: "application/json",
    Tagging: tagging(queryMap(address, name)),
  });
  return { state: withTags("state_tags"), lock: withTags("lock_tags") };
}

/** An owner's own full control is the default, and a bucket that has ACLs turned off refuses a write that names it. */
function grantsOf({ Owner, Grants = [] }: GetObjectAclOutput): ObjectSettings {
  if (Grants.every(({ Grantee }) => Grantee?.ID === Owner?.ID && !Grantee?.URI)) return {};
  const grantees = (permission: Permission) =>
    Grants.filter((grant) => grant.Permission === permission)
      .map(({ Grantee }) => (Grantee?.URI ? `uri="${Grantee.URI}"` : `id="${Grantee?.ID}"`))
      .join(", ") || undefined;
  return {
    GrantFullControl: grantees("FULL_CONTROL"),
    GrantRead: grantees("READ"),
    GrantReadACP: grantees("READ_ACP"),
    GrantWriteACP: grantees("WRITE_ACP"),
  };
}

export interface StoredSettings {
  headers: GetObjectOutput;
  /** The key is given if the object could be read only with it. */
  customerKey: CustomerKey | undefined;
  tags: [string, string][];
  acl: GetObjectAclOutput;
}

/**
 * Returns the settings that write an object again as it is. Only a key, an ACL or a tag in the address changes them.
 */
export function keptSettings(stored: StoredSettings, configured: ObjectSettings): ObjectSettings {
  const { ServerSideEncryption, SSEKMSKeyId, BucketKeyEnabled, StorageClass, Metadata } = stored.headers;
  const { ContentType, CacheControl, ContentDisposition, ContentLanguage } = stored.headers;
  const namesKey = configured.SSEKMSKeyId ?? configured.SSECustomerKey;
  const encryption = stored.customerKey ?? {
    ServerSideEncryption: ServerSideEncryption ?? configured.ServerSideEncryption,
    SSEKMSKeyId,
    BucketKeyEnabled,
  };
  const tags = new Map([...stored.tags, ...new URLSearchParams(configured.Tagging)]);
  return {
    ...(namesKey ? configured : encryption),
    ...(configured.ACL ? { ACL: configured.ACL } : grantsOf(stored.acl)),
    ...{ StorageClass, Metadata, ContentType, CacheControl, ContentDisposition, ContentLanguage },
    Tagging: tagging([...tags]),
  };
}
