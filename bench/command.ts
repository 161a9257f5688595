import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { cliPath } from "../scripts/paths.js";

/** The CPU time and memory are those of the command's own process, without any that it starts. */
export async function measureCommand(
  args: string[],
  folder: string,
  variables: Record<string, string>,
  errors: "inherit" | "ignore" = "inherit",
) {
  writeFileSync(
    join(folder, "usage.cjs"),
    'process.on("exit", () => require("fs").writeFileSync("usage", JSON.stringify(process.resourceUsage())));',
  );
  const started = performance.now();
  const child = spawn(process.execPath, ["--require", "./usage.cjs", cliPath, ...args], {
    cwd: folder,
    env: { HOME: folder, ...variables },
    stdio: ["ignore", "pipe", errors],
  });
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  const seconds = (performance.now() - started) / 1000;
  const usage: NodeJS.ResourceUsage = JSON.parse(readFileSync(join(folder, "usage"), "utf8"));
  const figures = {
    seconds: Number(seconds.toFixed(2)),
    cpuSeconds: Number(((usage.userCPUTime + usage.systemCPUTime) / 1e6).toFixed(2)),
    peakRssMegabytes: Math.round((usage.maxRSS * 1024) / 1e6),
  };
  return { output, status, figures };
}
