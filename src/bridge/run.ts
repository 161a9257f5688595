import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { awaitHost, followHost } from "../plugin/handshake.js";
import { hostIsLogging } from "../plugin/log.js";
import { type Manifest, manifestFile, providerFolder } from "./manifest.js";
import { StartFailure, startProvider } from "./provider-process.js";
import { Redactor, wholeLines } from "./redactor.js";
import { createRelay } from "./relay.js";
import { bridgeService } from "./service.js";

/** A provider that closes its connection gets this long to end by itself, and a program that it started to fall silent. */
const graceMilliseconds = 2000;

/** Serves the host from the bridged package in `folder` for as long as the provider lives, and gives its exit status. */
export async function runBridge(folder: string): Promise<number> {
  const manifest: Manifest = JSON.parse(readFileSync(join(folder, manifestFile), "utf8"));
  followHost();
  const provider = startProvider(join(folder, providerFolder, manifest.executable));
  const redactor = new Redactor();
  const logging = relayLog(provider.stderr, redactor);
  try {
    const { protocol, connect } = await provider.handshake;
    const connecting = connect();
    const accept = createRelay(connecting, bridgeService(protocol, manifest, redactor), (text) =>
      redactor.redact(text),
    );
    const [session] = await Promise.all([connecting, awaitHost(protocol, accept)]);
    session.on("close", () => setTimeout(provider.kill, graceMilliseconds));
  } catch (error) {
    if (!(error instanceof StartFailure)) throw error;
    // The host shows this line in place of the handshake that it expects.
    console.log(`The bridge cannot start ${manifest.original}. ${error.message}`);
    provider.kill();
  }
  const status = await provider.ended;
  await Promise.race([logging, sleep(graceMilliseconds)]);
  await new Promise((resolve) => process.stderr.write("", resolve));
  return status;
}

/** The host finds a provider's log, and the report of its crash, on standard error. */
async function relayLog(stderr: Readable, redactor: Redactor): Promise<void> {
  const linesWith = wholeLines();
  let written: Promise<unknown> = Promise.resolve();
  // Providers log megabytes even while the host discards them, which would slow every run. A host that keeps no log
  // still shows what follows a panic.
  let isShown = hostIsLogging;
  const write = (lines: Buffer) => {
    isShown ||= lines.includes("panic: ") || lines.includes("fatal error: ");
    if (!isShown) return;
    const redacting = redactor.redactLog(lines);
    written = written.then(async () => process.stderr.write(await redacting));
  };
  // The pipe is always read, so a provider never waits for a log that waits for the provider.
  for await (const piece of stderr) write(linesWith(piece));
  const rest = linesWith(Buffer.from("\n"));
  if (rest.length > 1) write(rest);
  await written;
}
