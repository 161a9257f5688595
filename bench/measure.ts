import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { toolsBin } from "../scripts/paths.js";

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

const procFile = (path: string) => {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
};

/** Only Linux has this high-water mark of resident memory. Elsewhere the result is 0. */
const peakMegabytes = (pid: string | number) =>
  Number(/VmHWM:\s+(\d+)/.exec(procFile(`${pid}/status`))?.[1] ?? 0) * 1024e-6;

/** Only descendants that have ended are counted. The kernel gives their time in hundredths of a second. */
function descendantsCpuSeconds(): number {
  const [user, system] = procFile("self/stat")
    .replace(/^.*\) /s, "")
    .split(" ")
    .slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

function childrenOf(pid: number | undefined): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      procFile(`${pid}/task/${task}/children`).split(" ").filter(Boolean),
    );
  } catch {
    return [];
  }
}

/** Watching memory takes time of its own, so timed runs leave `watch` out. */
export async function measure(program: string, args: string[], place: Place, watch?: "plugins" | "itself") {
  const cpuBefore = descendantsCpuSeconds();
  const started = performance.now();
  const child = spawn(program, args, { ...place, stdio: ["ignore", "ignore", "pipe"] });
  let megabytes = 0;
  const sample = () => {
    // A child that has not yet become the plugin still shows its parent's memory.
    const plugins = () =>
      childrenOf(child.pid).filter((pid) => procFile(`${pid}/cmdline`).includes("terraform-provider"));
    megabytes = Math.max(megabytes, ...(watch === "itself" ? [child.pid ?? 0] : plugins()).map(peakMegabytes));
  };
  const timer = watch && setInterval(sample, 5);
  const [errors] = await Promise.all([text(child.stderr), once(child, "exit")]);
  clearInterval(timer);
  if (child.exitCode !== 0) throw new Error(`${args.join(" ")} failed in ${place.cwd}:\n${errors.slice(0, 2000)}`);
  return { seconds: (performance.now() - started) / 1000, cpuSeconds: descendantsCpuSeconds() - cpuBefore, megabytes };
}

export const tofu = (args: string[], place: Place, watch?: "plugins") =>
  measure(join(toolsBin, "tofu"), args, place, watch);
