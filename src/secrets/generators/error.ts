/**
 * Generation fails with this error if the recipe or the signer cannot give a secret. The message is safe to show,
 * because it quotes no key material.
 */
export class GenerationError extends Error {}
