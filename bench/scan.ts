import { createHash, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startDevServer } from "../src/dev-server/server.js";
import { measureCommand } from "./command.js";

const leakEvery = 500;
const digest = (seed: string) => createHash("sha512").update(seed).digest();
const password = (index: number) => digest(`secret ${index}`).toString("base64url").slice(0, 30);

/** Each resource has its own ids, tags, embedded JSON, URL and base64, so that every decoder has work. */
function resource(index: number, leaked: string) {
  const id = digest(`id ${index}`).toString("hex").slice(0, 17);
  const arn = `arn:aws:ec2:eu-west-1:123456789012:instance/i-${id}`;
  const script = `#!/bin/sh\necho "starting ${id}"\nexport TOKEN=${leaked}\nexec /opt/app/bin/server --port 8080\n`;
  const attributes = {
    id: `i-${id}`,
    arn,
    instance_type: "m7g.large",
    private_dns: `ip-10-0-${index >> 8}-${index & 255}.eu-west-1.compute.internal`,
    callback: `https://example.com/hook?target=${encodeURIComponent(arn)}`,
    policy: JSON.stringify({ Statement: [{ Effect: "Allow", Resource: arn, Condition: JSON.stringify({ id }) }] }),
    user_data: btoa(script),
    checksum: digest(`checksum ${index}`).toString("base64"),
    root_block_device: [{ volume_id: `vol-${id}`, volume_size: 40, encrypted: true }],
    tags: { Name: `application-server-${index}`, Request: randomUUID() },
  };
  const sensitive_attributes = leaked === "none" ? [] : [[{ type: "get_attr", value: "user_data" }]];
  const notes = btoa(JSON.stringify({ schema_version: "1", id }));
  return {
    mode: "managed",
    type: "aws_instance",
    name: `server_${index}`,
    provider: 'provider["registry.opentofu.org/hashicorp/aws"]',
    instances: [{ schema_version: 1, attributes, sensitive_attributes, private: notes }],
  };
}

/**
 * The state has no indentation, as OpenTofu writes it, which puts the most values in a megabyte. The result is the
 * number of leaks.
 */
function writeState(path: string, megabytes: number, secrets: number): number {
  const resources: string[] = [];
  let leaks = 0;
  for (let size = 0; size < megabytes * 1e6; ) {
    const index = resources.length;
    const leaked = index % leakEvery === 0 ? password(leaks++ % secrets) : "none";
    const json = JSON.stringify(resource(index, leaked));
    resources.push(json);
    size += json.length + 1;
  }
  writeFileSync(path, `{"version":4,"serial":1,"lineage":"bench","outputs":{},"resources":[${resources.join(",")}]}`);
  return leaks;
}

function requireAll(leaks: number, status: number, output: string): number {
  const findings: number = status === 2 ? JSON.parse(output).findings.length : 0;
  if (findings !== leaks) throw new Error(`The scan exited with ${status}, and found ${findings} of ${leaks} leaks.`);
  return findings;
}

/** The built command runs once against the dev server. The measurement fails unless every leak is found. */
async function measureScan(secrets: number, megabytes: number) {
  const credentials = Array.from({ length: secrets }, (_, index) => ({
    name: `/bench/secret-${index}`,
    type: "password",
    value: password(index),
  }));
  // One short value turns on the search for all such.
  credentials.push({ name: "/bench/port", type: "value", value: "5432" });
  const server = await startDevServer({ load: JSON.stringify({ credentials }) });
  const folder = mkdtempSync(join(tmpdir(), "credhub-tf-bench-"));
  try {
    const leaks = writeState(join(folder, "state"), megabytes, secrets);
    const { output, status, figures } = await measureCommand(["scan", "--json", "state"], folder, server.environment);
    const findings = requireAll(leaks, status, output);
    return {
      secrets,
      stateMegabytes: Math.round(statSync(join(folder, "state")).size / 1e6),
      findings,
      ...figures,
    };
  } finally {
    await server.close();
    rmSync(folder, { recursive: true });
  }
}

/** No store is running. The measurement fails unless every marked value is found. */
async function measureOffline(megabytes: number) {
  const folder = mkdtempSync(join(tmpdir(), "credhub-tf-bench-"));
  try {
    const leaks = writeState(join(folder, "state"), megabytes, Infinity);
    const { output, status, figures } = await measureCommand(["scan", "--offline", "--json", "state"], folder, {});
    return { stateMegabytes: megabytes, findings: requireAll(leaks, status, output), ...figures };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * The targets are 10 s and 600 MB for `full`, and 5 s and 400 MB for `offline`. If growth is linear, `timeRatio` is at
 * most about 2.
 */
export async function benchmarkScan() {
  const half = await measureScan(2500, 25);
  const full = await measureScan(5000, 50);
  return { half, full, timeRatio: Number((full.seconds / half.seconds).toFixed(2)), offline: await measureOffline(50) };
}
