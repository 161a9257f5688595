import * as v from "valibot";
import { StoreError } from "../stores/errors.js";
import { EncryptionError } from "./errors.js";
import type { DataKey } from "./key.js";
import type { Keyring } from "./keyring.js";
import { type KeyMetadata, parseMetadata, versionOf } from "./metadata.js";

export const protocolHeader = '{"magic":"OpenTofu-External-Key-Provider","version":1}';

// With nothing to decrypt, OpenTofu 1.11 sends a null member and 1.12 a bare null.
const requestSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.nullable(v.object({ external_data: v.optional(v.unknown(), null) })),
);

export function parseRequest(text: string): KeyMetadata | undefined {
  const request = v.safeParse(requestSchema, text);
  if (!request.success)
    throw new EncryptionError(
      "The input is not an OpenTofu key request. " +
        'This command is for OpenTofu to run; see "credhub-tf encryption-config".',
    );
  const stored = request.output?.external_data ?? null;
  return stored === null ? undefined : parseMetadata(stored);
}

async function step<T>(name: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw error instanceof StoreError || error instanceof EncryptionError
      ? new EncryptionError(`Cannot ${name}. ${error.message}`)
      : error;
  }
}

// OpenTofu kills a key provider after a minute, and does not say why.
const deadlineSeconds = 30;

export function withinDeadline<T>(work: Promise<T>): Promise<T> {
  const message =
    `Cannot get the state key. The store did not answer within ${deadlineSeconds} s. ` +
    'Check it with "credhub-tf doctor".';
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new EncryptionError(message)), deadlineSeconds * 1000).unref();
    work.then(resolve, reject);
  });
}

interface AnswerOptions {
  currentOnly?: boolean | undefined;
  /** A data key that is already at hand is used to encrypt, in place of a new one. */
  fresh?: Promise<DataKey>;
}

/** Every reply needs an encryption key, even one to a request to decrypt. */
export async function answerRequest(
  keyring: Keyring,
  stored: KeyMetadata | undefined,
  options: AnswerOptions,
): Promise<string> {
  const [fresh, recovered] = await Promise.all([
    step("get the current state key", options.fresh ?? keyring.primary.newDataKey()),
    stored && step("get the key that the file was encrypted with", keyring.recover(stored)),
  ]);
  const isCurrent = (metadata: KeyMetadata) =>
    keyring.primary.isNamedBy(metadata) && versionOf(metadata) === versionOf(fresh.metadata);
  if (options.currentOnly && stored && !isCurrent(stored)) {
    throw new EncryptionError("The stored file is still encrypted with an earlier key.");
  }
  const keys = {
    encryption_key: fresh.key.reveal().toString("base64"),
    decryption_key: recovered?.reveal().toString("base64"),
  };
  return JSON.stringify({ keys, meta: { external_data: fresh.metadata } });
}
