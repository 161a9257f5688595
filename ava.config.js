import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { compileTests } from "./scripts/compile-tests.js";

await compileTests();

const runFolder = mkdtempSync(join(tmpdir(), "credhub-tf-run-"));
process.on("exit", () => rmSync(runFolder, { recursive: true, force: true }));

// An outside server may have a public certificate, so a run against one takes no shortcuts either.
const { NO_SHORTCUTS, CREDHUB_TEST_SERVER, VAULT_TEST_ADDR, NODE_EXTRA_CA_CERTS, SSL_CERT_FILE } = process.env;
const takesShortcuts = !NO_SHORTCUTS && !CREDHUB_TEST_SERVER && !VAULT_TEST_ADDR;

// Each test process would parse every certificate in these files. Only npm needs them, to reach its registry.
const withoutCertificateFiles = {
  NODE_EXTRA_CA_CERTS: "",
  SSL_CERT_FILE: "",
  CERTIFICATE_VARIABLES: JSON.stringify({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE }),
};

// A test process lives for seconds, and by default V8 spends a fifth of that on optimising and on collecting garbage.
const shortLived = ["--no-turbo-inlining", "--min-semi-space-size=32", "--single-threaded-gc"];
// Later versions of V8 lack this flag.
if (process.version.startsWith("v20.")) shortLived.push("--interrupt-budget=1000000");

// These files are long, or mostly wait. Started last, they would leave a core idle.
const isSlow = (file) =>
  /(package|release|sequences|keys|faults|tunnels|vault-logins|vault-quotas)\.test\.ts$/.test(file);

export default {
  files: ["test/**/*.test.ts"],
  extensions: { ts: "commonjs" },
  require: ["./scripts/load-compiled-test.cjs"],
  workerThreads: false,
  // The extra files keep the cores busy while others wait.
  concurrency: availableParallelism() + 2,
  nodeArguments: takesShortcuts ? ["--use-openssl-ca", ...shortLived] : [],
  environmentVariables: {
    TEST_RUN_FOLDER: runFolder,
    ...(takesShortcuts ? withoutCertificateFiles : { NO_SHORTCUTS: "1" }),
  },
  sortTestFiles: (a, b) => isSlow(b) - isSlow(a) || a.localeCompare(b),
  // Idle time, not a speed check: it only ends a run that has hung.
  timeout: "5m",
};
