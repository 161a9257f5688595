import test from "ava";
import { fixtures } from "./stores.js";
import { hosts } from "./workspace.js";

export function onEachHost(title, body) {
  for (const host of hosts) test(`${host}: ${title}`, (t) => body(t, host));
}

export function onEachStore(title, body) {
  for (const { name, open } of fixtures) test(`${name}: ${title}`, async (t) => body(t, await open(t)));
}

export function onEachHostAndStore(title, body) {
  for (const host of hosts) onEachStore(`${host}: ${title}`, (t, backend) => body(t, host, backend));
}
