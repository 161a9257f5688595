/** Recognises an object in a parsed state or plan, whose shape is not known in advance. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
