import { isIP, isIPv6 } from "node:net";

const maxHostnameLength = 253;
const label = /^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$/i;

/** An address comes back in its shortest form, and a hostname as it was given. Text that is neither gives null. */
export function parseAlternativeName(text: string): { kind: "address" | "hostname"; text: string } | null {
  if (isIP(text)) {
    // A zone such as %eth0 has no place in a certificate.
    if (text.includes("%")) return null;
    return { kind: "address", text: isIPv6(text) ? new URL(`https://[${text}]`).hostname.slice(1, -1) : text };
  }
  const labels = text.replace(/^\*\.|\.$/g, "").split(".");
  // A numeric last label is a mistyped address, never a top-level domain.
  const valid =
    text.length <= maxHostnameLength && labels.every((part) => label.test(part)) && !/(^|\.)\d+\.?$/.test(text);
  return valid ? { kind: "hostname", text } : null;
}
