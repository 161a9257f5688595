import test from "ava";
import { fixtures } from "./stores.js";
import { hosts } from "./workspace.js";

export function onEachHost(title, body) {
  for (const host of hosts) test(`${host}: ${title}`, (t) => body(t, host));
}

export function onEachStore(title, body) {
  for (const { name, open } of fixtures) test(`${name}: ${title}`, async (t) => body(t, await open(t)));
}

export function onEveryPair(title, body) {
  for (const host of hosts) onEachStore(`${host}: ${title}`, (t, backend) => body(t, host, backend));
}

let turn = 0;

/**
 * A test runs once on each host and once on each store, and the pairing alternates from one test to the next. With
 * EVERY_PAIR=1, it runs on all four pairs.
 */
export function onEachHostAndStore(title, body) {
  if (process.env.EVERY_PAIR) return onEveryPair(title, body);
  turn++;
  for (const [index, host] of hosts.entries()) {
    const { name, open } = fixtures[(index + turn) % fixtures.length];
    test(`${name}: ${host}: ${title}`, async (t) => body(t, host, await open(t)));
  }
}
