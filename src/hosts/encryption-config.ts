import { alias } from "../encryption/envelope.js";
import { EncryptionError } from "../encryption/errors.js";
import { type KeyOptions, keyringChoice } from "../encryption/key-options.js";
import { assignments, Expression, stringLiteral } from "./hcl/write.js";

interface ConfigurationOptions {
  /** The command is the key provider's program, followed by its arguments. */
  command: string[];
  fromPlaintext?: boolean | undefined;
  /** The user's `key_provider "pbkdf2"` block stays in the module and is only named, so we never see its passphrase. */
  fromPbkdf2?: string | undefined;
  toPlaintext?: boolean | undefined;
  remoteState?: boolean | undefined;
  plaintextRemoteState?: string[] | undefined;
}

/** These options move state into encryption, out of it, or over from another key provider. */
export type MigrationOptions = Omit<ConfigurationOptions, "command">;

type Value = Expression | string | string[] | boolean;

interface Block {
  labels: string[];
  attributes?: Record<string, Value>;
  blocks?: Block[];
}

const ours = new Expression("method.aes_gcm.credhub");
const previous = new Expression("method.aes_gcm.credhub_previous");
const plaintext = new Expression("method.unencrypted.credhub");

/** The block names the first method, and each further method becomes the fallback of the one before. */
function target(labels: string[], [method = ours, ...fallbacks]: Expression[], attributes = {}): Block {
  return {
    labels,
    attributes: { method, ...attributes },
    blocks: fallbacks.length > 0 ? [target(["fallback"], fallbacks)] : [],
  };
}

function blocksFor(options: ConfigurationOptions): Block[] {
  const { command, fromPlaintext, fromPbkdf2, toPlaintext, remoteState, plaintextRemoteState = [] } = options;
  if (fromPbkdf2 !== undefined && !/^[A-Za-z_][\w-]*$/.test(fromPbkdf2)) {
    throw new EncryptionError('--from-pbkdf2 takes the name of your key_provider "pbkdf2" block, not its passphrase.');
  }
  // OpenTofu writes with the first method, and reads with any of them.
  const methods = fromPbkdf2 ? [ours, previous] : [ours];
  if (toPlaintext) methods.unshift(plaintext);
  else if (fromPlaintext) methods.push(plaintext);
  const allowsPlaintext = methods.includes(plaintext);
  const enforced = allowsPlaintext ? {} : { enforced: true };
  const sources = [
    ...(remoteState ? [target(["default"], [ours])] : []),
    ...plaintextRemoteState.map((name) => target(["remote_state_data_source", name], [plaintext])),
  ];
  const aesGcm = (name: string, keys: string): Block => ({
    labels: ["method", "aes_gcm", name],
    attributes: { keys: new Expression(keys) },
  });
  return [
    { labels: ["key_provider", "external", "credhub"], attributes: { command, encrypted_metadata_alias: alias } },
    aesGcm("credhub", "key_provider.external.credhub"),
    ...(fromPbkdf2 ? [aesGcm("credhub_previous", `key_provider.pbkdf2.${fromPbkdf2}`)] : []),
    ...(allowsPlaintext || plaintextRemoteState.length > 0 ? [{ labels: ["method", "unencrypted", "credhub"] }] : []),
    target(["state"], methods, enforced),
    target(["plan"], methods, enforced),
    ...(sources.length > 0 ? [{ labels: ["remote_state_data_sources"], blocks: sources }] : []),
  ];
}

function toHcl({ labels: [type, ...names], attributes = {}, blocks = [] }: Block): string {
  const body = [assignments(attributes), ...blocks.map(toHcl)].filter(Boolean).join("\n");
  return `${[type, ...names.map(stringLiteral)].join(" ")} {${body && `\n${body.replace(/^/gm, "  ")}\n`}}`;
}

/** HCL's JSON syntax reads a string as a template too, so whatever would open one is escaped. */
const withoutTemplates = (text: string) => text.replace(/([$%])\{/g, "$1$1{");

type Tree = { [name: string]: Tree | string | string[] | boolean };

function toJson(blocks: Block[], into: Tree = {}): Tree {
  for (const { labels, attributes = {}, blocks: nested = [] } of blocks) {
    const body = labels.reduce((parent: Tree, label) => {
      const existing = Object.hasOwn(parent, label) ? parent[label] : undefined;
      const child = typeof existing === "object" && !Array.isArray(existing) ? existing : {};
      parent[label] = child;
      return child;
    }, into);
    for (const [name, value] of Object.entries(attributes)) {
      // In JSON, `keys` is an expression and `method` a bare address.
      if (value instanceof Expression) body[name] = name === "keys" ? `\${${value.source}}` : value.source;
      else body[name] = Array.isArray(value) ? value.map(withoutTemplates) : value;
    }
    toJson(nested, body);
  }
  return into;
}

/** TF_ENCRYPTION takes the inside of an `encryption` block, so the text has no block around it. */
export const encryptionHcl = (options: ConfigurationOptions) => blocksFor(options).map(toHcl).join("\n");
export const encryptionJson = (options: ConfigurationOptions) => toJson(blocksFor(options));
export const moduleHcl = (options: ConfigurationOptions) =>
  toHcl({ labels: ["terraform"], blocks: [{ labels: ["encryption"], blocks: blocksFor(options) }] });

/** Terragrunt takes its settings in the `encryption` attribute of its `remote_state` block. */
export function terragruntHcl(options: ConfigurationOptions): string {
  const { command, fromPlaintext, fromPbkdf2, toPlaintext, remoteState, plaintextRemoteState } = options;
  const needsFallback = fromPlaintext || fromPbkdf2 || toPlaintext;
  if (needsFallback || remoteState || plaintextRemoteState?.length) {
    throw new EncryptionError(
      "Terragrunt's remote_state.encryption has no fallbacks or remote-state sources. " +
        'Use "credhub-tf exec" or "terragrunt-auth" for those.',
    );
  }
  return `# Inside remote_state, which must also set generate: without it Terragrunt ignores this and writes plaintext.
${assignments({ encryption: { key_provider: "external", command, encrypted_metadata_alias: alias } })}`;
}

/** The running program is named by absolute paths, because OpenTofu may start it from any folder. */
export function ownProgram(): string[] {
  // The release executable has no script, and gives its own path in that place.
  const script = process.argv[1];
  return script === undefined || script === process.execPath ? [process.execPath] : [process.execPath, script];
}

/** OpenTofu runs this command for a key. It holds no credentials, which the key provider reads from its environment. */
export function keyProviderCommand(options: KeyOptions, program = ownProgram()): string[] {
  const { primary, readable, restored } = keyringChoice(options);
  const extra = readable.flatMap(({ kind, name }) => [`--read-${kind}`, name]);
  return [...program, "key-provider", `--${primary.kind}`, primary.name, ...extra, ...(restored ? ["--restored"] : [])];
}
