// These tests need gigabytes of providers, so only `make test-large` runs them.
import usual from "../../../ava.config.js";

export default { ...usual, files: ["test/bridge/large/*.large.ts"], concurrency: 1, timeout: "20m" };
