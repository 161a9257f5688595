import type { Reply } from "../../http/exchange.js";

/** The header is base64 of "v1:<cluster>:<local index>:<replicated index>:<signature>". */
const positionOf = (header: string) => Buffer.from(header, "base64").toString().split(":").slice(2, 4).map(Number);

/**
 * Vault Enterprise says in `X-Vault-Index` how far a write took its log. A standby node that is sent that header
 * answers 412 until it has caught up. Replies can overtake each other, so the furthest position is kept.
 */
export function furthestIndex(known: string | undefined, { headers }: Reply): string | undefined {
  const given = headers["x-vault-index"];
  if (typeof given !== "string") return known;
  const position = positionOf(given);
  return known && positionOf(known).some((index, part) => index > (position[part] ?? 0)) ? known : given;
}
