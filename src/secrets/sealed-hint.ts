/** A sealed secret says this in place of its value. `readerName` is the reader's type without `credhub_`. */
export function sealedHint(readerName: string): string {
  return (
    "Give it to a write-only argument; credhub-tf bridge adds one where a provider has none. " +
    `Read it with ephemeral "credhub_${readerName}" and cred_id set to this data source's id, ` +
    "or set plaintext_in_state = true to save the secret in state."
  );
}

/**
 * A scan knows a sealed object by these pieces of the hint. There are three, since `yamlencode` may fold a line in two.
 */
export const sealedHintPieces = [
  "and cred_id set to",
  "id, or set plaintext_in_state",
  "plaintext_in_state = true to save",
];
