import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import protobuf, { type NamespaceBase, type ReflectionObject, type Type } from "protobufjs";
import { root } from "./paths.js";

const folder = join(root, "src/framework/tfplugin6/generated");
const pbjs = createRequire(import.meta.url).resolve("protobufjs-cli/bin/pbjs");

/** The protocol is pruned to the messages that travel one way: either the requests or the responses. */
function oneWay(side: "resolvedRequestType" | "resolvedResponseType"): NamespaceBase {
  const protocol = protobuf.loadSync(join(root, "proto/tfplugin6.proto"));
  protocol.resolveAll();
  const used = new Set<ReflectionObject>();
  const keep = (definition: ReflectionObject | Type | null) => {
    if (!definition || used.has(definition)) return;
    used.add(definition);
    keep(definition.parent);
    if ("fieldsArray" in definition) for (const field of definition.fieldsArray) keep(field.resolvedType);
  };
  for (const method of protocol.lookupService("Provider").methodsArray) keep(method[side]);

  const prune = (parent: NamespaceBase) => {
    for (const nested of [...parent.nestedArray]) {
      if (!used.has(nested)) parent.remove(nested);
      else if (nested instanceof protobuf.Namespace) prune(nested);
    }
  };
  prune(protocol);
  return protocol;
}

function generate(name: string, protocol: NamespaceBase, ...unneeded: ("encode" | "decode")[]): void {
  const without = [...unneeded, "create", "verify", "convert", "delimited", "typeurl"].map((part) => `--no-${part}`);
  const options = ["-t", "static-module", "-w", "esm", "-r", name, "--dts", "--force-number", ...without];
  writeFileSync(join(folder, `${name}.json`), JSON.stringify(protocol));
  execFileSync(process.execPath, [pbjs, ...options, "-o", `${name}.js`, `${name}.json`], {
    cwd: folder,
    stdio: "inherit",
  });
}

/** Our provider only decodes requests and encodes responses. The other halves would be loaded at every start. */
export function generateMessages(): void {
  mkdirSync(folder, { recursive: true });
  generate("requests", oneWay("resolvedRequestType"), "encode");
  generate("responses", oneWay("resolvedResponseType"), "decode");
  generate("bridge", protobuf.loadSync(join(root, "proto/bridge.proto")));
}
