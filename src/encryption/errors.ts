/** The message names the cause and the next step, and holds no key and no state. */
export class EncryptionError extends Error {}
