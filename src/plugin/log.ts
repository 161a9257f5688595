export type LogLevel = "trace" | "debug" | "info" | "warn" | "error";

export const hostIsLogging = Object.keys(process.env).some((name) => name.startsWith("TF_LOG"));

/** The line goes to the host's log, and the host filters by level. Fields must hold no secret. */
export function log(level: LogLevel, message: string, fields: Record<string, string | number> = {}): void {
  if (!hostIsLogging && level !== "error") return;
  // The host drops the level unless the time has exactly six decimals.
  const timestamp = new Date().toISOString().replace("Z", "000Z");
  process.stderr.write(
    `${JSON.stringify({ "@level": level, "@message": message, "@timestamp": timestamp, ...fields })}\n`,
  );
}

/** The description says where an error came from. It leaves out the message, which could quote a secret. */
export function describeCrash(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  const stack = error.stack ?? "";
  const messageStart = stack.indexOf(error.message);
  const frames = messageStart < 0 ? "" : stack.slice(messageStart + error.message.length);
  return [error.name, ...(frames.match(/^ +at .*$/gm) ?? []).slice(0, 6)].join("\n");
}
