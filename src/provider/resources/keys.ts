import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { keyShapeOf } from "../../secrets/inspection.js";
import { publicParts } from "../../secrets/public-parts.js";
import { type KeyAlgorithm, keyAlgorithms, keyLengths } from "../../secrets/recipe.js";
import { parseSshLine } from "../../secrets/ssh-public-key.js";
import { managedSecret } from "../lifecycle/resource.js";
import { publicSchema } from "../version-attributes.js";
import { generated, withoutDefaults } from "./generated.js";

export const key_length = attribute
  .integer(
    `The RSA key's size in bits: ${keyLengths.join(", ")}. ` +
      `Default ${keyLengths[0]}, or the size of a longer key that is being replaced.`,
    {
      check: (bits) => ([0, ...keyLengths].includes(bits) ? undefined : `It must be one of: ${keyLengths.join(", ")}.`),
    },
  )
  .optionalKeepingEmpty();

export const key_algorithm = attribute.string<KeyAlgorithm>(
  `One of: ${keyAlgorithms.join(", ")}. If unset, a new secret is RSA and an existing one keeps its algorithm. CredHub holds a certificate only with an RSA key.`,
  { oneOf: keyAlgorithms },
);

type KeyArguments = Pending<Config<{ key_algorithm: typeof key_algorithm; key_length: typeof key_length }>>;

export function validateKey({ key_algorithm, key_length }: KeyArguments, report: Diagnostics): void {
  if (!key_length || key_length === unknown || key_algorithm === unknown || (key_algorithm ?? "rsa") === "rsa") return;
  report.error("Invalid key_length", `A key of type ${key_algorithm} has a fixed size. Remove key_length.`, [
    "key_length",
  ]);
}

export function importedKey(version: SecretVersion) {
  const { algorithm, bits } = keyShapeOf(version) ?? {};
  const size = algorithm === "rsa" ? bits : undefined;
  const { key_algorithm = null, key_length = null } = withoutDefaults({ key_algorithm: algorithm, key_length: size });
  return { key_algorithm, key_length };
}

const { public_key, public_key_fingerprint } = publicSchema;

export const rsaResource = managedSecret({
  name: "credhub_rsa",
  description: "Generates and rotates an RSA key pair, whose private key never reaches state.",
  schema: { key_length, public_key },
  publicAttributes: { public_key: "public_key" },
  importedArguments: (version) => ({ key_length: importedKey(version).key_length }),
  ...generated("rsa", { key_length }),
});

const ssh_comment = attribute
  .string("A comment to end the public key with.", {
    // A line break would add a second line to authorized_keys.
    check: (comment) => (/\p{Cc}/u.test(comment) ? "It must be one line of text." : undefined),
  })
  .optionalKeepingEmpty();

const sshSchema = { key_algorithm, key_length, ssh_comment, public_key, public_key_fingerprint };

export const sshResource = managedSecret<typeof sshSchema>({
  name: "credhub_ssh",
  description: "Generates and rotates an SSH key pair, whose private key never reaches state.",
  schema: sshSchema,
  validate: validateKey,
  publicAttributes: { public_key: "public_key", public_key_fingerprint: "public_key_fingerprint" },
  importedArguments: (version) => ({
    ...importedKey(version),
    ssh_comment: parseSshLine(publicParts(version).public_key.trim())?.comment || null,
  }),
  ...generated("ssh", { key_algorithm, key_length, ssh_comment }),
});
