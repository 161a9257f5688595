import { setTimeout as sleep } from "node:timers/promises";
import { decodeMessage, hasFailed, wire } from "./messages.js";
import { StartFailure, startProvider } from "./provider-process.js";
import { CallFailure, callsOver, only } from "./relay.js";
import { type Survey, surveySchema } from "./schema.js";
import { callPaths } from "./service.js";

/** Starts a provider, and works out its twins from its schema. A provider that gives none causes a StartFailure. */
export async function surveyProvider(executable: string, wanted: string[]): Promise<Survey> {
  const provider = startProvider(executable);
  provider.stderr.resume();
  try {
    const { protocol, connect } = await provider.handshake;
    const call = callsOver(await connect());
    const response = decodeMessage(wire.SchemaResponse, await only(call(callPaths(protocol).schema, new Uint8Array())));
    if (hasFailed(response)) throw new StartFailure(`It gives no schema: ${response.diagnostics[0]?.summary}`);
    // A provider that is asked to end removes its socket. It closes the connection without a reply.
    await only(call("/plugin.GRPCController/Shutdown", new Uint8Array())).catch(() => {});
    await Promise.race([provider.ended, sleep(2000, undefined, { ref: false })]);
    return surveySchema(protocol, response, wanted);
  } catch (error) {
    throw error instanceof CallFailure ? new StartFailure(`It gives no schema. ${error.message}`) : error;
  } finally {
    provider.kill();
    await provider.ended;
  }
}
