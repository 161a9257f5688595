// These functions read an SSH public key as CredHub does. It looks at the first line only, and accepts any blob that
// starts with three fields, as an RSA key does.
import { fingerprintOfSshKey, parseSshLine, rsaBitsOfSshKey } from "../../secrets/ssh-public-key.js";

function firstLine(publicKey: string) {
  const key = parseSshLine(publicKey.trimStart().split(/[\r\n]/, 1)[0] ?? "");
  return key?.runsIntoComment ? undefined : key;
}

export function sshFingerprint(publicKey: string): string | null {
  const key = firstLine(publicKey);
  return key && key.fields.length >= 3 ? fingerprintOfSshKey(key) : null;
}

export function sshKeyLength(publicKey: string): number | undefined {
  const key = firstLine(publicKey);
  return key && rsaBitsOfSshKey(key);
}

export function sshKeyComment(publicKey: string): string {
  return firstLine(publicKey)?.comment ?? "";
}
