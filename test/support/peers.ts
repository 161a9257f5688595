import { mirrorOf, workspace } from "./workspace.js";

/**
 * `peers` says which of hashicorp's "random", "tls" and "vault" providers are installed beside ours. Each one
 * that the configuration or the state uses slows every command, so name only those that the test needs. The vault
 * provider takes its address and token from the same variables as ours.
 */
export function workspaceWithPeers(host, environment, hcl, peers, options = {}) {
  return workspace(host, environment, hcl, { mirrors: peers.map((name) => mirrorOf(`hashicorp/${name}`)), ...options });
}
