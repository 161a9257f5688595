import { once } from "node:events";
import { createServer } from "node:net";
import { providerService } from "../../../src/framework/tfplugin6/service.js";
import { createGrpcServer } from "../../../src/plugin/grpc.js";
import { workspace } from "../../support/workspace.js";
import { Clock } from "../clock.js";
import { Host } from "../host/host.js";
import { isDeposed, isManaged } from "../host/state.js";

// A player runs one command of the script, and resolves with the diagnostics' summaries and the objects in state.

const describeObject = (address, { isDeposed, tainted, id, notes }) =>
  `${address}${isDeposed ? " deposed" : ""}${tainted ? " tainted" : ""} id=${id} private=${notes}`;

export function simulatedPlayer(recorder) {
  function startProvider(interrupt) {
    recorder.interrupt = interrupt;
    return recorder.provider;
  }
  const host = new Host({ provider: recorder.provider, startProvider, clock: new Clock() });
  return async (command) => {
    if (command.configuration) host.configure(command.configuration);
    let outcome = { errors: [], warnings: [] };
    if (command.taint) host.taint(command.taint);
    if (command.import) outcome = await host.import(...command.import);
    if (command.plan) outcome = await host.plan(command.plan);
    if (command.apply) outcome = await host.apply(command.apply);
    const objects = Object.entries(host.state).map(([key, { tainted, attributes, private: notes }]) =>
      describeObject(key.split(" ")[0], {
        isDeposed: isDeposed(key),
        tainted,
        id: attributes.id,
        notes: isManaged(key) ? notes : "",
      }),
    );
    return { summaries: [...outcome.errors, ...outcome.warnings].map(({ summary }) => summary), objects };
  };
}

const source = "terraform.local/local/recorder";

function asHostJson({ moved = {}, import: imports = {}, ...blocks }) {
  const document = {
    terraform: { required_providers: { recorder: { source } } },
    moved: Object.entries(moved).map(([from, to]) => ({ from, to })),
    import: Object.entries(imports).map(([to, id]) => ({ to, id })),
  };
  for (const [address, body] of Object.entries(blocks)) {
    const [label, type, kind = "resource"] = address.split(".").reverse();
    document[kind] = { [type]: { ...document[kind]?.[type], [label]: body } };
  }
  return JSON.stringify(document, (_key, value) =>
    value?.attribute ? `\${${value.address}.${value.attribute}}` : value,
  );
}

const flagsOf = ({ refresh = true, refreshOnly, destroy, replace = [], target = [] }) => [
  ...(refresh ? [] : ["-refresh=false"]),
  ...(refreshOnly ? ["-refresh-only"] : []),
  ...(destroy ? ["-destroy"] : []),
  ...replace.map((address) => `-replace=${address}`),
  ...target.map((address) => `-target=${address}`),
];

function argumentsOf(command) {
  if (command.taint) return ["taint", command.taint];
  if (command.import) return ["import", ...command.import];
  if (command.plan) return ["plan", "-json", ...flagsOf(command.plan)];
  return ["apply", "-json", "-auto-approve", ...flagsOf(command.apply)];
}

export async function realPlayer(t, host, recorder) {
  const server = createServer(createGrpcServer(providerService(recorder.provider)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => void server.close());
  const Addr = { Network: "tcp", String: `127.0.0.1:${server.address().port}` };
  const reattach = { [source]: { Protocol: "grpc", ProtocolVersion: 6, Pid: process.pid, Test: true, Addr } };
  const environment = { TF_REATTACH_PROVIDERS: JSON.stringify(reattach) };
  const ws = await workspace(host, environment, "", { init: false, requirements: null });

  return async (command) => {
    if (command.configuration) ws.write("main.tf.json", asHostJson(command.configuration));
    const { child, finished } = ws.start(argumentsOf(command));
    recorder.interrupt = () => child.kill("SIGINT");
    const { output } = await finished;
    const summaries = [...output.matchAll(/"summary":"([^"]*)"|^(?:Warning|Error): (.*)/gm)];
    const objects = ws.state().resources.flatMap(({ mode, type, name, instances }) =>
      instances.map(({ deposed, status, attributes, private: bytes = "" }) =>
        describeObject(`${mode === "data" ? "data." : ""}${type}.${name}`, {
          isDeposed: deposed,
          tainted: status === "tainted",
          id: attributes.id,
          notes: atob(bytes),
        }),
      ),
    );
    return { summaries: summaries.map(([, json, text]) => json ?? text), objects };
  };
}
