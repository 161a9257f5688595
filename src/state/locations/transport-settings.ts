import { maxStateBytes } from "../state-file.js";

/** An HTTP state server and an S3 bucket share these limits and proxy settings. */
export const stateTransportSettings = (variables: NodeJS.ProcessEnv) => ({
  proxy: { variables },
  timeoutMilliseconds: 240_000,
  maxReplyBytes: maxStateBytes,
  signal: new AbortController().signal,
});
