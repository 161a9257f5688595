import { attribute } from "../../framework/schema.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { keyLengthOf } from "../../secrets/inspection.js";
import { publicParts } from "../../secrets/public-parts.js";
import { keyLengths } from "../../secrets/recipe.js";
import { parseSshLine } from "../../secrets/ssh-public-key.js";
import { managedSecret } from "../lifecycle/resource.js";
import { publicSchema } from "../version-attributes.js";
import { generated, withoutDefaults } from "./generated.js";

export const key_length = attribute
  .integer(`The RSA key's size in bits: ${keyLengths.join(", ")}. Default ${keyLengths[0]}.`, {
    check: (bits) => ([0, ...keyLengths].includes(bits) ? undefined : `It must be one of: ${keyLengths.join(", ")}.`),
  })
  .optionalKeepingEmpty();

const { public_key, public_key_fingerprint } = publicSchema;

const importedArguments = (version: SecretVersion) => withoutDefaults({ key_length: keyLengthOf(version) });

export const rsaResource = managedSecret({
  name: "credhub_rsa",
  description: "Generates and rotates an RSA key pair, whose private key never reaches state.",
  schema: { key_length, public_key },
  publicAttributes: { public_key: "public_key" },
  importedArguments,
  ...generated("rsa", { key_length }),
});

const ssh_comment = attribute
  .string("A comment to end the public key with.", {
    // A line break would add a second line to authorized_keys.
    check: (comment) => (/\p{Cc}/u.test(comment) ? "It must be one line of text." : undefined),
  })
  .optionalKeepingEmpty();

export const sshResource = managedSecret({
  name: "credhub_ssh",
  description: "Generates and rotates an SSH key pair, whose private key never reaches state.",
  schema: { key_length, ssh_comment, public_key, public_key_fingerprint },
  publicAttributes: { public_key: "public_key", public_key_fingerprint: "public_key_fingerprint" },
  importedArguments: (version) => ({
    ...importedArguments(version),
    ssh_comment: parseSshLine(publicParts(version).public_key.trim())?.comment || null,
  }),
  ...generated("ssh", { key_length, ssh_comment }),
});
