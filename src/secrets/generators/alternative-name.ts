import { isIP, isIPv6 } from "node:net";

interface AlternativeName {
  kind: "address" | "hostname" | "uri" | "email";
  text: string;
}

const maxHostnameLength = 253;
const label = /^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$/i;
// A URI needs an authority or the scheme urn, or else "host:8443" would pass for one.
const uri = /^(?:[a-z][a-z0-9+.-]*:\/\/(?![/?#])|urn:)(?:[\w.~:/?#[\]@!$&'()*+,;=-]|%[0-9a-f]{2}){1,2048}$/i;
const mailbox = /^[\w.!#$%&'*+/=?^`{|}~-]{1,64}@(?<domain>[^*]+[^.])$/;

function isHostname(text: string): boolean {
  const labels = text.replace(/^\*\.|\.$/g, "").split(".");
  // A numeric last label is a mistyped address, never a top-level domain.
  return text.length <= maxHostnameLength && labels.every((part) => label.test(part)) && !/(^|\.)\d+\.?$/.test(text);
}

/** An address comes back in its shortest form, and any other name as it was given. Text that is no name gives null. */
export function parseAlternativeName(text: string): AlternativeName | null {
  if (isIP(text)) {
    // A zone such as %eth0 has no place in a certificate.
    if (text.includes("%")) return null;
    return { kind: "address", text: isIPv6(text) ? new URL(`https://[${text}]`).hostname.slice(1, -1) : text };
  }
  if (uri.test(text)) return URL.canParse(text) ? { kind: "uri", text } : null;
  const domain = mailbox.exec(text)?.groups?.domain;
  return isHostname(domain ?? text) ? { kind: domain ? "email" : "hostname", text } : null;
}

/** Gives all spellings of a name the same text. Case counts only in a URI, and before an e-mail address's `@`. */
export function comparableName(given: string): string {
  const { kind, text } = parseAlternativeName(given) ?? { kind: "hostname", text: given };
  return kind === "uri" ? text : text.replace(/[^@]*$/, (host) => host.toLowerCase());
}
