import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { join } from "node:path";
import { toolsBin } from "./paths.js";

/** moto stands in for AWS on loopback until this process ends. The variables send every AWS client to it. */
export async function startMoto(): Promise<Record<string, string>> {
  const child = spawn(join(toolsBin, "moto"), ["--host", "127.0.0.1", "--port", "0"], {
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.on("exit", () => child.kill("SIGKILL"));
  const url = await new Promise<string>((resolve, reject) => {
    let printed = "";
    child.stderr.on("data", (text) => {
      printed = printed.slice(-4000) + text;
      const [, found] = /Running on (http:\/\/127\.0\.0\.1:\d+)/.exec(printed) ?? [];
      if (found) resolve(found);
    });
    child.on("error", reject).on("close", () => reject(new Error(`moto did not start:\n${printed}`)));
  });
  child.unref();
  // A child's pipe is a socket, which its type does not say.
  (child.stderr as Socket).unref();
  return {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}
