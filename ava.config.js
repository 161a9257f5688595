export default {
  files: ["test/**/*.test.ts"],
  extensions: { ts: "module" },
  nodeArguments: ["--import=tsx"],
  workerThreads: false,
  // Idle time, not a speed check: it only ends a run that has hung.
  timeout: "5m",
};
