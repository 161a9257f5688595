import { createPublicKey, X509Certificate } from "node:crypto";
import { type Credential, textMember } from "./credential.js";
import { fingerprintOfSshKey, formatSshLine, parseSshKeys, type SshPublicKey } from "./ssh-public-key.js";
import { timestamp } from "./text.js";

// People paste a private key into a public field, beside the certificate, and no store stops them. So each public
// field is rebuilt from the certificates and public keys that parse, and anything else in it is left out.

/** The public parts of a credential may be shown and saved. An absent part is `""`. */
export interface PublicParts {
  username: string;
  certificate: string;
  ca: string;
  /** The chain is what a server presents: the certificate, and then each intermediate that the secret holds. */
  chain: string;
  expiry_date: string;
  public_key: string;
  public_key_fingerprint: string;
  /** These fields held something besides certificates or public keys, and that was left out. */
  withheld: string[];
}

export function publicParts({ type, value }: Credential): PublicParts {
  const withheld: string[] = [];
  const stored = (key: string) => textMember(value.reveal(), key) ?? "";
  const publicPartOf = (key: string, rebuild: (text: string) => string) => {
    const text = stored(key);
    const rebuilt = rebuild(text);
    // The same characters in another layout are returned as stored, so that consumers see no change.
    if (rebuilt.replace(/\s/g, "") === text.replace(/\s/g, "")) return text;
    withheld.push(key);
    return rebuilt;
  };

  const certificate = type === "certificate" ? publicPartOf("certificate", onlyCertificates) : "";
  const publicKey = type === "rsa" || type === "ssh" ? publicPartOf("public_key", onlyPublicKeys) : "";
  const ca = type === "certificate" ? publicPartOf("ca", onlyCertificates) : "";
  const [leaf] = parseCertificates(certificate);
  const [sshKey] = parseSshKeys(publicKey);
  return {
    username: type === "user" ? stored("username") : "",
    certificate,
    ca,
    chain: leaf ? chainOf(leaf, parseCertificates(certificate + ca)) : "",
    expiry_date: leaf ? timestamp(Date.parse(leaf.validTo)) : "",
    public_key: publicKey,
    public_key_fingerprint: sshKey ? fingerprintOfSshKey(sshKey) : "",
    withheld,
  };
}

/** Follows the issuers upwards, which passes over the other version that `ca` holds while a CA is rotated. */
function chainOf(leaf: X509Certificate, others: X509Certificate[]): string {
  const intermediates = others.filter(({ subject, issuer }) => subject !== issuer);
  // A set's iterator also visits what is added on the way, and each certificate only once.
  const chain = new Set([leaf]);
  for (const signed of chain) {
    const signer = intermediates.find((each) => signed.checkIssued(each));
    if (signer) chain.add(signer);
  }
  return [...chain].join("");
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
  return pem.join("") + parseSshKeys(text).map(withHarmlessComment).join("\n");
}

/** A comment is free text, so it is where a private key lands when its line breaks are lost. */
function withHarmlessComment(key: SshPublicKey): string {
  const mayHoldKey = key.comment.length > 255 || /-----|PRIVATE|[A-Za-z0-9+/]{40}/.test(key.comment);
  return formatSshLine({ ...key, comment: mayHoldKey ? "" : key.comment.trim() });
}
