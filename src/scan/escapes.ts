// The decoders work on strings of one character per byte, since what an encoding hides need not be valid UTF-8.

export const byteString = (text: string) =>
  /[\u0080-\uffff]/.test(text) ? Buffer.from(text).toString("latin1") : text;

const escapedControls: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const fromHex = (digits: string) => String.fromCharCode(Number.parseInt(digits, 16));

/** Only one level of JSON's escapes is undone. They are undone wherever they stand, so the text need not be JSON. */
export function withoutEscapes(text: string): string {
  return text.replace(/\\u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/g, (sequence) => {
    const letter = sequence.charAt(1);
    if (letter !== "u") return escapedControls[letter] ?? letter;
    return byteString(sequence.split("\\u").slice(1).map(fromHex).join(""));
  });
}

export function withoutPercents(text: string): string {
  return text.replace(/%[\da-f]{2}/gi, (sequence) => fromHex(sequence.slice(1)));
}
