// These mostly wait. Started last, they would leave a core idle.
const isSlow = (file) => /(package|vault-logins)\.test\.ts$/.test(file);

export default {
  files: ["test/**/*.test.ts"],
  extensions: { ts: "module" },
  nodeArguments: ["--import=tsx"],
  workerThreads: false,
  sortTestFiles: (a, b) => isSlow(b) - isSlow(a) || a.localeCompare(b),
  // Idle time, not a speed check: it only ends a run that has hung.
  timeout: "5m",
};
