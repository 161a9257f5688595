import { S3ServiceException } from "@aws-sdk/client-s3";
import { EncryptionError } from "../../../encryption/errors.js";
import { HttpError } from "../../../http/errors.js";
import { connectionError } from "../../../stores/replies.js";
import { tooLarge } from "../../state-file.js";
import { PermanentError } from "../location.js";

const settingNames = {
  product: "S3",
  address: "AWS_ENDPOINT_URL_S3",
  authorities: "AWS_CA_BUNDLE",
  timeout: "the server's capacity",
};

const checkRegion = "Set AWS_REGION, or region in the URL's query, to the bucket's region.";
const checkCustomerKey =
  "Check the URL's query. If the state is under a customer's key, set AWS_SSE_CUSTOMER_KEY to that key.";
const checkKeys = "Check the AWS credentials, and their STATE_ forms.";

/** A server's error code is shown only if it is one of these, because foreign text could echo a credential. */
const nextSteps = new Map([
  [
    "AccessDenied",
    "The identity needs s3:ListBucket, and s3:GetObject, s3:PutObject and s3:DeleteObject on the state and its " +
      ".tflock file; tags need s3:GetObjectTagging and s3:PutObjectTagging. If the bucket's policy demands " +
      "encryption, add encrypt=true, and kms_key_id if it names a key, to the URL's query.",
  ],
  ["NoSuchBucket", "Check the bucket's name, or create the bucket."],
  ["InvalidAccessKeyId", checkKeys],
  ["SignatureDoesNotMatch", checkKeys],
  ["InvalidToken", checkKeys],
  ["ExpiredToken", "Renew the AWS credentials."],
  ["RequestTimeTooSkewed", "Correct this machine's clock."],
  ["AuthorizationHeaderMalformed", checkRegion],
  ["InvalidRequest", checkCustomerKey],
  ["InvalidArgument", checkCustomerKey],
  ["NotImplemented", "The server must support conditional requests, as the s3 backend's use_lockfile does."],
]);

export const hasCode = (error: unknown, ...codes: string[]) =>
  error instanceof S3ServiceException && codes.includes(error.name);

export class AccessDenied extends PermanentError {}

/** A reply that is not S3's XML, such as a proxy's error page, has a status but is no S3ServiceException. */
export function statusOf(error: unknown): number | undefined {
  const { $metadata }: Partial<S3ServiceException> = error instanceof Error ? error : {};
  return $metadata?.httpStatusCode;
}

/** The server's own text is left out, so the message is safe to show. `action` completes the words "a request to". */
export function s3Failure(error: unknown, action: string): unknown {
  if (error instanceof HttpError && error.fault === "too_large") return tooLarge();
  if (error instanceof HttpError && error.fault === "redirect")
    return new PermanentError(`S3 at ${error.origin} says that the bucket is elsewhere. ${checkRegion}`);
  if (error instanceof HttpError) return connectionError(error, settingNames);
  if (error instanceof Error && error.message === "Region is missing")
    return new PermanentError(`No AWS region is set. ${checkRegion}`);

  const status = statusOf(error);
  if (!status || !(error instanceof Error)) return error;
  const next = nextSteps.get(error.name);
  const message =
    `S3 answered HTTP ${status}${next ? ` (${error.name})` : ""} to a request to ${action}. ` +
    (next ?? "Check the endpoint, and the server's log.");
  if (error.name === "AccessDenied") return new AccessDenied(message);
  return status < 500 ? new PermanentError(message) : new EncryptionError(message);
}
