/** This error's message was written for the user: it names the cause and the next step, and holds no secret. */
export class UserError extends Error {}
