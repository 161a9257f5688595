import { compiledFolder, compileTests } from "./scripts/compile-tests.js";

await compileTests();

// These files are long, or mostly wait. Started last, they would leave a core idle.
const isSlow = (file) => /(package|release|sequences|keys|tunnels|vault-logins|vault-quotas)\.test\.ts$/.test(file);

export default {
  files: ["test/**/*.test.ts"],
  typescript: { rewritePaths: { "test/": `${compiledFolder}/test/` }, compile: false },
  workerThreads: false,
  sortTestFiles: (a, b) => isSlow(b) - isSlow(a) || a.localeCompare(b),
  // Idle time, not a speed check: it only ends a run that has hung.
  timeout: "5m",
};
