import { type ProxyAddress, type ProxySetting, parseProxy } from "./address.js";
import { endpointOf } from "./endpoint.js";
import { isListed, isLoopback } from "./no-proxy.js";

export interface ProxyChoice {
  /** A proxy that was named for this store wins over those in `variables`. */
  named?: ProxySetting | undefined;
  /** `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` are looked up here. */
  variables: NodeJS.ProcessEnv;
}

/** Undefined means a direct connection. A setting that applies and is wrong throws a ProxyError. */
export function chooseProxy({ named, variables }: ProxyChoice, url: URL): ProxyAddress | undefined {
  const target = endpointOf(url);
  const exempt = isListed(target, inEitherCase(variables, "NO_PROXY")?.text ?? "");
  if (named) {
    const proxy = parseProxy(named);
    // As in the CredHub CLI, NO_PROXY does not apply to a jumpbox, behind which even "localhost" is another machine.
    return exempt && proxy.kind !== "ssh" ? undefined : proxy;
  }
  const found = inEitherCase(variables, url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!found || exempt || isLoopback(target)) return undefined;
  return parseProxy(found.text.includes("://") ? found : { ...found, text: `http://${found.text}` });
}

function inEitherCase(variables: NodeJS.ProcessEnv, name: string): ProxySetting | undefined {
  return [name, name.toLowerCase()]
    .map((source) => ({ source, text: variables[source]?.trim() ?? "" }))
    .find(({ text }) => text);
}
