import type { Command } from "commander";
import { identifyHost, isAtLeast } from "../../hosts/identify.js";
import { printable, quoted } from "../../secrets/text.js";
import { StoreError, type StoreErrorCode } from "../../stores/errors.js";
import type { Environment } from "../../stores/setting-sources.js";
import { withStore } from "../../stores/with-store.js";
import { example, printJson } from "../output.js";

interface Finding {
  step: string;
  result: "ok" | "warning" | "failed";
  detail: string;
}

const stepOf: Partial<Record<StoreErrorCode, string>> = {
  settings: "settings",
  unreachable: "connection",
  unavailable: "connection",
  bad_reply: "connection",
  untrusted: "TLS",
};

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("Check the settings in the environment, TLS, the login and the host's version.")
    .option("--name <name>", "also check that this secret can be read; its value is not shown")
    .option("--json", "print the findings as JSON")
    .addHelpText("after", example("credhub-tf doctor --name /prod/db/password"))
    .action(async ({ name, json }: { name?: string; json?: boolean }) => {
      const { stateEnvironment } = await import("../../encryption/identity.js");
      const forState = stateEnvironment(process.env);
      const stateFindings = forState.prefix ? await checkStore(undefined, forState) : [];
      const findings = [
        ...(await checkStore(name)),
        ...stateFindings.map((finding) => ({ ...finding, step: `state ${finding.step}` })),
        ...(await checkHosts()),
      ];
      if (json) printJson(findings);
      else
        for (const { result, step, detail } of findings)
          console.log(`${result.padEnd(8)}${step.padEnd(18)}${printable(detail)}`);
      if (findings.some(({ result }) => result === "failed")) process.exitCode = 1;
    });
}

async function checkStore(name: string | undefined, environment?: Environment): Promise<Finding[]> {
  const findings: Finding[] = [];
  const ok = (step: string, detail: string) => findings.push({ step, result: "ok", detail });
  try {
    await withStore(async (store) => {
      ok("settings", `${store.server.product} at ${store.server.address}`);
      const { method, actor, policies } = await store.server.identity();
      ok("connection", "the server answers");
      if (store.server.protection === "verified") ok("TLS", "the server's certificate is trusted");
      else
        findings.push({
          step: "TLS",
          result: "warning",
          detail:
            store.server.protection === "none"
              ? "plain http: secrets travel unencrypted"
              : "certificate checks are turned off",
        });
      ok(
        "login",
        `${method}${actor && `, as ${actor}`}${policies.length > 0 ? `, with policies ${policies.join(", ")}` : ""}`,
      );
      if (name === undefined) return;
      const version = await store.read(name);
      ok("read", `${quoted(version.name)} is of type ${version.type}, written at ${version.createdAt}`);
    }, environment);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    const step = findings.length > 1 ? "read" : (stepOf[error.code] ?? "login");
    findings.push({ step, result: "failed", detail: error.message });
  }
  return findings;
}

async function checkHosts(): Promise<Finding[]> {
  const hosts = (await Promise.all(["tofu", "terraform"].map(identifyHost))).filter((host) => host !== undefined);
  if (hosts.length === 0) return [{ step: "host", result: "warning", detail: "neither tofu nor terraform is on PATH" }];
  return hosts.map((host) => {
    const label = `${host.product} ${host.version}`;
    return isAtLeast(host, "1.11")
      ? { step: "host", result: "ok", detail: label }
      : {
          step: "host",
          result: "warning",
          detail: `${label} lacks write-only arguments, which keep secrets out of state. Upgrade to 1.11.`,
        };
  });
}
