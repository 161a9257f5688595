import { availableParallelism } from "node:os";

// These mostly wait. Started last, they would leave a core idle.
const isSlow = (file) => /(faults|package|vault-logins)\.test\.ts$/.test(file);

export default {
  files: ["test/**/*.test.ts"],
  extensions: { ts: "module" },
  nodeArguments: ["--import=tsx"],
  workerThreads: false,
  // A file that waits for a timeout or a token's expiry leaves its core to the spare one.
  concurrency: availableParallelism() + 1,
  sortTestFiles: (a, b) => isSlow(b) - isSlow(a) || a.localeCompare(b),
  // Idle time, not a speed check: it only ends a run that has hung.
  timeout: "5m",
};
