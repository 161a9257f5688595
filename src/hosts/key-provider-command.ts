import { type KeyOptions, keyringChoice } from "../encryption/key-options.js";

/** The running program is named by absolute paths, because OpenTofu may start it from any folder. */
function ownProgram(): string[] {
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
