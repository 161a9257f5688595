import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import ssh2 from "ssh2";
import { errorCode, ProxyError } from "../errors.js";
import type { Jumpbox } from "./address.js";
import { findKnownHost, type KnownHost, knownHostName } from "./known-hosts.js";

export function readPrivateKey({ privateKeyPath, source }: Jumpbox): string {
  const text = read(privateKeyPath, `private-key in ${source}`);
  const parsed = ssh2.utils.parseKey(text);
  if (/ENCRYPTED/.test(text) || (parsed instanceof Error && /encrypted/i.test(parsed.message))) {
    throw new ProxyError(`private-key in ${source} names an encrypted key. Give a copy that has no passphrase.`);
  }
  // Against its declared type, parseKey gives undefined for an OpenSSH file that holds no key.
  if (!parsed || parsed instanceof Error || !parsed.isPrivateKey()) {
    throw new ProxyError(
      `private-key in ${source} names a file with no usable private key. Give one in OpenSSH's format, or a PEM RSA or EC key (not PKCS #8).`,
    );
  }
  return text;
}

export function readKnownHost(jumpbox: Jumpbox): KnownHost | undefined {
  if (jumpbox.knownHostsPath === undefined) return undefined;
  const setting = `known-hosts in ${jumpbox.source}`;
  const known = findKnownHost(read(jumpbox.knownHostsPath, setting), jumpbox);
  if (known.algorithms.length === 0) {
    throw new ProxyError(
      `${setting} lists no Ed25519, ECDSA or RSA key for ${knownHostName(jumpbox)}. Add the host's key; @cert-authority lines are not used.`,
    );
  }
  return known;
}

function read(path: string, setting: string): string {
  try {
    // No shell expands a "~" in the middle of a URL.
    return readFileSync(path.replace(/^~(?=\/)/, homedir), "utf8").trim();
  } catch (error) {
    // The path is not repeated: it may be the key itself, pasted in its place.
    throw new ProxyError(
      `${setting} names a file that cannot be read (${errorCode(error)}). Check the path and its permissions.`,
    );
  }
}
