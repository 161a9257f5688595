import { createHash, createPublicKey, X509Certificate } from "node:crypto";
import { type Credential, textMember } from "./credential.js";
import { timestamp } from "./text.js";

// People paste combined PEMs into public fields and no store stops them, so these are rebuilt from what parses.

/** What may be shown and saved. An absent part is `""`. */
export interface PublicParts {
  username: string;
  certificate: string;
  ca: string;
  expiry_date: string;
  public_key: string;
  public_key_fingerprint: string;
  /** The fields that held something besides certificates or public keys. */
  withheld: string[];
}

export function publicParts({ type, value }: Credential): PublicParts {
  const withheld: string[] = [];
  const stored = (key: string) => textMember(value.reveal(), key) ?? "";
  const checked = (key: string, rebuild: (text: string) => string) => {
    const text = stored(key);
    const rebuilt = rebuild(text);
    // The same characters in another layout are returned as stored, so that consumers see no change.
    if (rebuilt.replace(/\s/g, "") === text.replace(/\s/g, "")) return text;
    withheld.push(key);
    return rebuilt;
  };

  const certificate = type === "certificate" ? checked("certificate", onlyCertificates) : "";
  const publicKey = type === "rsa" || type === "ssh" ? checked("public_key", onlyPublicKeys) : "";
  const [leaf] = parseCertificates(certificate);
  const [sshKey] = parseSshKeys(publicKey);
  return {
    username: type === "user" ? stored("username") : "",
    certificate,
    ca: type === "certificate" ? checked("ca", onlyCertificates) : "",
    expiry_date: leaf ? timestamp(Date.parse(leaf.validTo)) : "",
    public_key: publicKey,
    public_key_fingerprint: sshKey ? createHash("sha256").update(sshKey.blob).digest("base64").replace(/=+$/, "") : "",
    withheld,
  };
}

function parsePem<T>(text: string, label: string, parse: (der: Buffer) => T): T[] {
  const blocks = text.matchAll(new RegExp(`-----BEGIN ${label}-----([A-Za-z0-9+/=\\s]+)-----END ${label}-----`, "g"));
  return [...blocks].flatMap(([, body = ""]) => {
    try {
      return [parse(Buffer.from(body, "base64"))];
    } catch {
      return [];
    }
  });
}

export function parseCertificates(text: string): X509Certificate[] {
  return parsePem(text, "CERTIFICATE", (der) => new X509Certificate(der));
}

function onlyCertificates(text: string): string {
  return parseCertificates(text).join("");
}

function onlyPublicKeys(text: string): string {
  const rebuild = (type: "spki" | "pkcs1") => (key: Buffer) =>
    createPublicKey({ key, format: "der", type }).export({ format: "pem", type }).toString();
  const pem = [...parsePem(text, "PUBLIC KEY", rebuild("spki")), ...parsePem(text, "RSA PUBLIC KEY", rebuild("pkcs1"))];
  return (
    pem.join("") +
    parseSshKeys(text)
      .map(({ line }) => line)
      .join("\n")
  );
}

// How many length-prefixed fields each kind of public key has. A private key's blob has more.
const sshFieldCounts = new Map([
  ["ssh-rsa", 3],
  ["ssh-dss", 5],
  ["ssh-ed25519", 2],
  ["ecdsa-sha2-nistp256", 3],
  ["ecdsa-sha2-nistp384", 3],
  ["ecdsa-sha2-nistp521", 3],
  ["sk-ssh-ed25519@openssh.com", 3],
  ["sk-ecdsa-sha2-nistp256@openssh.com", 4],
]);

export function parseSshKeys(text: string): { line: string; blob: Buffer; fields: Buffer[] }[] {
  return [...text.matchAll(/^[ \t]*(\S+)[ \t]+([A-Za-z0-9+/]+=*)(.*)$/gm)].flatMap(
    ([, kind = "", encoded = "", rest = ""]) => {
      const blob = Buffer.from(encoded, "base64");
      const fields = sshFields(blob);
      if (fields.length !== sshFieldCounts.get(kind) || fields[0]?.toString() !== kind) return [];
      // A comment is free text, so it is where a key lands when its line breaks are lost.
      const comment = rest.length > 256 || /-----|PRIVATE|[A-Za-z0-9+/]{40}/.test(rest) ? "" : rest.trim();
      return [{ line: `${kind} ${blob.toString("base64")} ${comment}`.trim(), blob, fields }];
    },
  );
}

function sshFields(blob: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  let offset = 0;
  while (offset + 4 <= blob.length && fields.length < 8) {
    const end = offset + 4 + blob.readUInt32BE(offset);
    fields.push(blob.subarray(offset + 4, end));
    offset = end;
  }
  return offset === blob.length ? fields : [];
}
