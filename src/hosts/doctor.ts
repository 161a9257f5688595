import { stateEnvironment } from "../encryption/identity.js";
import { quoted } from "../secrets/text.js";
import { StoreError, type StoreErrorCode } from "../stores/errors.js";
import type { Environment } from "../stores/setting-sources.js";
import type { Store } from "../stores/store.js";
import { readValue } from "../stores/unversioned.js";
import { withStore } from "../stores/with-store.js";
import { identifyHost, isAtLeast } from "./host-program.js";

export interface Finding {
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

/**
 * The checks cover the store, the state's own identity if it has one, and the hosts on PATH. If a name is given, that
 * secret is read too.
 */
export async function diagnose(name: string | undefined): Promise<Finding[]> {
  const forState = stateEnvironment(process.env);
  const stateFindings = forState.prefix ? await checkStore(undefined, forState) : [];
  return [
    ...(await checkStore(name)),
    ...stateFindings.map((finding) => ({ ...finding, step: `state ${finding.step}` })),
    ...(await checkHosts()),
  ];
}

function tlsFinding({ protection }: Store["server"]): Finding {
  if (protection === "verified") return { step: "TLS", result: "ok", detail: "the server's certificate is trusted" };
  const detail = protection === "none" ? "plain http: secrets travel unencrypted" : "certificate checks are turned off";
  return { step: "TLS", result: "warning", detail };
}

async function checkStore(name: string | undefined, environment?: Environment): Promise<Finding[]> {
  const findings: Finding[] = [];
  const ok = (step: string, detail: string) => findings.push({ step, result: "ok", detail });
  try {
    await withStore(async (store) => {
      ok("settings", `${store.server.product} at ${store.server.address}`);
      const { method, actor, policies } = await store.server.identity();
      ok("connection", "the server answers");
      findings.push(tlsFinding(store.server));
      const asActor = actor && `, as ${actor}`;
      const withPolicies = policies.length > 0 ? `, with policies ${policies.join(", ")}` : "";
      ok("login", `${method}${asActor}${withPolicies}`);
      if (name === undefined) return;
      const version = await readValue(store, name);
      const age = version.id ? `written at ${version.createdAt}` : "on a mount that keeps no versions";
      ok("read", `${quoted(version.name)} is of type ${version.type}, ${age}`);
    }, environment);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    // Only the settings are reported before the login, so any further finding shows that the login worked.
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
    if (isAtLeast(host, "1.11")) return { step: "host", result: "ok", detail: label };
    const detail = `${label} lacks write-only arguments, which keep secrets out of state. Upgrade to 1.11.`;
    return { step: "host", result: "warning", detail };
  });
}
