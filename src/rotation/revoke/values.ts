import { canonicalJson } from "../../secrets/canonical.js";
import { type Credential, documentOf, textMember } from "../../secrets/credential.js";
import { passwordOf } from "../../secrets/inspection.js";
import { textsIn } from "../../secrets/json.js";

// A revocation follows a value, and not a version: a rollback, a publication and the trash all make copies.

const withoutSpace = (text: string) => text.replace(/\s|\\[rn]/g, "");

/** Two credentials have the same essence if whoever knows one knows the secret of the other. */
export function essenceOf(credential: Credential): string {
  const document = documentOf(credential);
  const privateKey = credential.type === "json" ? null : textMember(document, "private_key");
  if (privateKey) return withoutSpace(privateKey);
  const isText = ["value", "password", "user"].includes(credential.type);
  return isText ? passwordOf(credential) : canonicalJson(document);
}

const publicField = /^(user_?name|user|ca_name|password_hash|public_key|public_key_fingerprint)$/i;
const isPublic = (text: string) => /^\s*-----BEGIN (CERTIFICATE|(RSA )?PUBLIC)/.test(text) && !text.includes("PRIVATE");

/** Lists the strings of a credential that are worth looking for elsewhere. */
export function secretTextsOf(credential: Credential): string[] {
  return textsIn(documentOf(credential))
    .filter(({ path, text }) => text.trim() && !publicField.test(path.at(-1) ?? "") && !isPublic(text))
    .map(({ text }) => text.trim());
}

/** A shorter secret would turn up by chance inside other text, so it counts only as a whole string or a URL's password. */
const shortestEmbedded = 8;

function spellingsOf(text: string): string[] {
  const escaped = [JSON.stringify(text).slice(1, -1), encodeURIComponent(Buffer.from(text).toString())];
  const spellings = [text, ...escaped].map(withoutSpace);
  return text.length >= shortestEmbedded ? spellings : spellings.map((spelling) => `:${spelling}@`);
}

/** The result tells under which keys a credential holds any of the texts: as they are, escaped, or in base64. */
export function finderOf(texts: string[]): (credential: Credential) => string[] {
  const whole = new Set(texts);
  const parts = [...new Set([...whole].flatMap(spellingsOf))];
  function holds(text: string): boolean {
    const compact = withoutSpace(text);
    return whole.has(text.trim()) || parts.some((part) => compact.includes(part));
  }
  const decoded = (text: string) => (/^[\w+/=\s-]+$/.test(text) ? Buffer.from(text, "base64").toString() : "");
  return (credential) =>
    textsIn(documentOf(credential))
      .filter(({ text }) => holds(text) || holds(decoded(text)))
      .map(({ path }) => path.join("."));
}
