import { EncryptionError } from "../../encryption/errors.js";
import { setting } from "../../stores/setting-sources.js";
import { requireKnownSettings, requireValues } from "./address.js";

/** These settings have the names and the meanings of the s3 backend's arguments. A * stands for a key of a map. */
const settingNames = [
  "region",
  "endpoint",
  "use_path_style",
  "profile",
  "workspace_key_prefix",
  "encrypt",
  "kms_key_id",
  "acl",
  "state_tags.*",
  "lock_tags.*",
  "sts_region",
  "shared_credentials_files",
  "shared_config_files",
  "custom_ca_bundle",
  "insecure",
  ...[
    "role_arn",
    "session_name",
    "external_id",
    "source_identity",
    "duration",
    "policy",
    "policy_arns",
    "tags.*",
    "transitive_tag_keys",
  ].map((name) => `assume_role.${name}`),
];

const defaultWorkspacePrefix = "env:";

export const dynamoDbAdvice =
  "credhub-tf locks with a lock file in the bucket, which a run that locks with DynamoDB does not see. " +
  'In the s3 backend of every checkout, set use_lockfile = true, remove dynamodb_table, and run "init -reconfigure" ' +
  "without credhub-tf. Then take the state over.";

export interface S3Address {
  bucket: string;
  /** The key names the default workspace's object. It is a prefix if it is empty or ends in a slash. */
  key: string;
  /** The workspace is set if the address names the object of a workspace. */
  workspace: string | undefined;
  /** This prefix, which includes its slash, comes before a workspace's name in the name of its object. */
  workspacePrefix: string;
  settings: URLSearchParams;
}

/** As in the AWS CLI, a key is taken as it is typed. Only a ? needs escaping, as %3F, and so a % may be written %25. */
export function parseS3Address(source: string): S3Address {
  const [, bucket, path = "", query] = /^s3:\/\/([\w.-]+)(?:\/([^?]*))?(?:\?(.*))?$/is.exec(source.trim()) ?? [];
  if (!bucket)
    throw new EncryptionError(
      "It is not an S3 address. Write it as s3://BUCKET/KEY, and give credentials in the AWS variables.",
    );
  const settings = new URLSearchParams(query);
  if (settings.has("dynamodb_table")) throw new EncryptionError(dynamoDbAdvice);
  requireKnownSettings(settings, settingNames);
  const files = ["shared_credentials_files", "shared_config_files"];
  requireValues(settings, ["endpoint", "profile", "assume_role.role_arn", ...files]);
  const repeated = files.find((name) => settings.getAll(name).length > 1);
  if (repeated) throw new EncryptionError(`The URL's ${repeated} takes one file. Name the one that has the profile.`);
  if (/^\/|\/\/|(^|\/)\.\.?(\/|$)/.test(path))
    throw new EncryptionError('The key has an empty part, or a "." or ".." part. Write it as the s3 backend has it.');

  const objectName = path.replace(/%(25|3F)/gi, (escaped) => decodeURIComponent(escaped));
  const prefix = (settings.get("workspace_key_prefix") ?? defaultWorkspacePrefix).replace(/\/$/, "");
  // Only env: marks a workspace's object for certain. Any other prefix could as well start a default workspace's key.
  const named = prefix === defaultWorkspacePrefix ? /^env:\/([^/]+)\/(.*)$/s.exec(objectName) : null;
  return {
    bucket,
    key: named?.[2] ?? objectName,
    workspace: named?.[1],
    workspacePrefix: prefix && `${prefix}/`,
    settings,
  };
}

export const querySetting = ({ settings }: S3Address, name: string) => setting(`The URL's ${name}`, settings.get(name));

/** Returns the entries of a map, which the query gives as NAME.KEY=VALUE. */
export const queryMap = ({ settings }: S3Address, name: string): [string, string][] =>
  [...settings].flatMap(([key, value]) => (key.startsWith(`${name}.`) ? [[key.slice(name.length + 1), value]] : []));

export const isPrefix = ({ key }: S3Address) => key === "" || key.endsWith("/");

/** Under a team's own workspace prefix, the key alone cannot prove that an object belongs to a workspace. */
export function possibleWorkspace({ key, workspacePrefix }: S3Address): string | undefined {
  return key.startsWith(workspacePrefix) ? /^([^/]+)\/./.exec(key.slice(workspacePrefix.length))?.[1] : undefined;
}

export function objectNameOf({ key, workspacePrefix, workspace = "default" }: S3Address): string {
  return workspace === "default" ? key : `${workspacePrefix}${workspace}/${key}`;
}

/** The new address keeps the bucket and the settings, and escapes what `parseS3Address` would misread. */
export function s3Source({ bucket, settings }: S3Address, objectName: string): string {
  const query = settings.size > 0 ? `?${settings}` : "";
  return `s3://${bucket}/${objectName.replace(/[%?]/g, encodeURIComponent)}${query}`;
}
