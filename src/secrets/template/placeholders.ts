// As in BOSH, a placeholder may have one space inside each pair of brackets, and a "!" that means nothing. As in
// Concourse, quotes let a name or a key hold a dot or other punctuation.
const reference = String.raw`(?:[-/.\w\p{L}]|"[^"()\n]{1,1024}"){1,2048}`;
export const placeholderSource = String.raw`\(\( ?!?(${reference}) ?\)\)`;

export interface Placeholder {
  /** The text between the brackets is kept as it was written, so that messages can quote it. */
  written: string;
  /** The secret's name is relative unless it starts with a slash. */
  name: string;
  /** The keys lead into a structured secret, through maps and through positions in lists. */
  keys: string[];
}

/** Pieces are literal text and placeholders, in their order. No literal is empty. */
export type Pieces = (string | Placeholder)[];

export const isPlaceholder = (piece: Pieces[number]) => typeof piece !== "string";

export function piecesOf(text: string): Pieces {
  // The pattern has one group, so a split puts each placeholder's text at an odd position.
  return text
    .split(new RegExp(placeholderSource, "u"))
    .map((piece, position) => (position % 2 === 0 ? piece : parsePlaceholder(piece)))
    .filter((piece) => piece !== "");
}

function parsePlaceholder(written: string): Placeholder {
  const segments = [...`.${written}`.matchAll(/\.((?:[^."]|"[^"]*")*)/g)];
  const [name = "", ...keys] = segments.map(([, segment = ""]) => segment.replaceAll('"', ""));
  return { written, name, keys };
}
