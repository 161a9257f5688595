import { maxStateBytes } from "../state-file.js";

/** Returns the limits and the proxy settings that an HTTP state server and an S3 bucket have in common. */
export const stateTransportSettings = (variables: NodeJS.ProcessEnv) => ({
  proxy: { variables },
  timeoutMilliseconds: 240_000,
  maxReplyBytes: maxStateBytes,
  signal: new AbortController().signal,
});
