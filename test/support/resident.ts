// A host starts the plugin three times for each command, and those starts are most of the command's CPU time.
// So a host can instead attach to a resident provider, which outlives the command.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { defaultSource } from "../../src/hosts/install/provider-source.js";
import { oncePerRun, runFolder } from "./once-per-run.js";
import { cleanEnvironment, inTurn, start, temporaryFolder } from "./process.js";

const idle = [];

/** The resident provider is bundled, because as one file it starts in a third of the time. */
async function bundleResident(outdir) {
  const [{ build }, { bundleOptions }] = await Promise.all([
    import("esbuild"),
    import("../../scripts/bundle-options.js"),
  ]);
  await build({
    ...bundleOptions,
    entryPoints: ["compiled/test/support/resident-main.js"],
    outfile: join(outdir, "resident.cjs"),
    write: true,
  });
}

async function startResident() {
  const bundled = await oncePerRun("resident", bundleResident);
  const socket = join(temporaryFolder(), "socket");
  const child = fork(join(bundled, "resident.cjs"), [socket], {
    env: { ...cleanEnvironment, TEST_RUN_FOLDER: runFolder },
  });
  child.on("exit", (status, signal) => {
    throw new Error(`The resident provider ended with ${signal ?? status}`);
  });
  const Addr = { Network: "unix", String: socket };
  const address = { Protocol: "grpc", ProtocolVersion: 6, Pid: child.pid, Test: true, Addr };
  return { child, TF_REATTACH_PROVIDERS: JSON.stringify({ [defaultSource]: address }) };
}

/** The command may be a host, or a program that runs one. That host attaches to a resident provider. */
export function runAttached(command, args, { cwd, env }) {
  return inTurn(async () => {
    const resident = idle.pop() ?? (await startResident());
    const { child, TF_REATTACH_PROVIDERS } = resident;
    for (const handle of [child, child.channel]) handle.ref();
    try {
      child.send({ cwd, env: { ...cleanEnvironment, ...env } });
      await once(child, "message");
      return await start(command, args, { cwd, env: { ...env, TF_REATTACH_PROVIDERS } }).finished;
    } finally {
      for (const handle of [child, child.channel]) handle.unref();
      idle.push(resident);
    }
  });
}
