/** A recipe or signer that cannot give a secret. The message is safe to show: it quotes no key material. */
export class GenerationError extends Error {}
