import test from "ava";
import { commandLine } from "../simulation/commands.js";
import { stagedPattern } from "../simulation/consumers.js";
import { createWorld, onEachFlavour, succeeds } from "../simulation/world.js";
import { inProcess } from "../support/in-process.js";
import { devServer } from "../support/stores.js";

const spelt = ({ name, keys }) => name.replace("/secret/", "") + (keys ? `#${keys}` : "");
const outcomes = ({ json }) => Object.fromEntries(json.secrets.map((row) => [spelt(row), row.outcome]));

onEachFlavour("--path accounts for each secret, and a dry run foretells it without a write", async (t, world) => {
  const { host, server, set, generate, value, store } = world;
  await set("/secret/map", "json", { typed: "canary-typed" });
  await succeeds(
    host
      .configure({
        ...stagedPattern({ roles: [] }),
        "credhub_password.plain": { name: "/secret/deep/plain" },
        "credhub_password.a": { name: "/secret/map", key: "a" },
        "credhub_password.b": { name: "/secret/map", key: "b" },
        "credhub_password.repaired": { name: "/secret/repaired", on_drift: "repair" },
        "credhub_placeholder.later": { name: "/secret/later" },
      })
      .apply(),
  );
  await set("/secret/token", "value", "canary-token");
  await generate("/secret/ca", "certificate", { common_name: "ca", is_ca: true });
  await generate("/secret/leaf", "certificate", { common_name: "leaf", ca: "/secret/ca" });
  await store.trash.discard("/secret/gone", (await generate("/secret/gone", "password")).id);
  const names = ["deep/plain", "leaf", "map", "db", "repaired", "token", "ca"];
  const before = names.map((name) => value(`/secret/${name}`));
  const expected = {
    ...{ "deep/plain": "rotated", leaf: "rotated", "map#a": "rotated", "map#b": "rotated", db: "staged" },
    ...{ map: "left", repaired: "left", token: "left", ca: "left" },
  };

  server.calls.length = 0;
  const dry = await commandLine(world, "rotate", "--path", "/secret", "--dry-run", "--json");
  t.deepEqual([dry.status, outcomes(dry), server.calls.filter(({ changes }) => changes)], [1, expected, []]);

  const real = await commandLine(world, "rotate", "--path", "/secret", "--json");
  t.deepEqual([real.status, outcomes(real)], [1, expected]);
  t.deepEqual(real.json.counts, { rotated: 4, staged: 1, left: 4, failed: 0 });
  const after = names.map((name) => value(`/secret/${name}`));
  t.deepEqual(after.slice(3), before.slice(3));
  for (const pick of [(all) => all[0], (all) => all[1].private_key, (all) => all[2].a, (all) => all[2].b])
    t.not(pick(after), pick(before));
  t.is(after[2].typed, "canary-typed");
  const reasons = Object.fromEntries(real.json.secrets.map((row) => [spelt(row), row.reason]));
  t.regex(reasons.map, /No resource owns the key "typed"/);
  t.regex(reasons.repaired, /next apply would undo/);
  t.regex(reasons.token, /not known to have been generated/);
  t.regex(reasons.ca, /rotate-ca/);
  for (const text of ["canary", after[0], after[2].a]) t.false((real.stdout + dry.stdout).includes(text));
});

onEachFlavour("many names are each rotated once, past one that is missing or malformed", async (t, world) => {
  for (const name of ["a", "b"]) await world.generate(`/secret/${name}`, "password");

  const names = ["/secret/typo", "/secret/a", "/secret//x", "secret/a", "/secret/b"];
  const { status, stdout } = await commandLine(world, "rotate", ...names, "--path", "/secret/b");

  t.is(status, 1);
  t.deepEqual([world.versionCount("/secret/a"), world.versionCount("/secret/b")], [2, 2]);
  t.regex(stdout, /\/secret\/a +rotated\n\/secret\/b +rotated\n\/secret\/typo +left +The secret .* does not exist/);
  t.regex(stdout, /Secrets: 2 rotated, 2 left\./);
  t.is((await commandLine(world, "rotate", "/secret/a", "/secret/b")).status, 0);
});

onEachFlavour("a path with no secret stops the run before it writes", async (t, world) => {
  await world.generate("/secret/a/b", "password");

  const { status, stderr } = await commandLine(world, "rotate", "--path", "/secret/a", "--path", "/secret/typo");

  t.deepEqual([status, world.versionCount("/secret/a/b")], [1, 1]);
  t.regex(stderr, /No secret is at or below "\/secret\/typo"/);
  for (const words of [[], ["/secret/a/b", " "]])
    t.regex((await commandLine(world, "rotate", ...words)).stderr, /None may be empty/);
});

test("a store that fails halfway still gets a true account", async (t) => {
  const world = createWorld("vault");
  const names = Array.from({ length: 60 }, (_, at) => `/secret/s${at}`);
  for (const name of names) await world.generate(name, "password");
  world.server.setFault({ on: "write", at: 5, kind: "outage" });

  const { status, json } = await commandLine(world, "rotate", "--path", "/secret", "--json");

  t.is(status, 1);
  t.is(json.secrets.length, 60);
  t.true(json.counts.failed >= 10 && json.counts.left > 0 && json.counts.rotated > 0);
  for (const { name, outcome } of json.secrets.filter(({ outcome }) => outcome !== "failed"))
    t.is(world.versionCount(name), outcome === "rotated" ? 2 : 1);
});

test("a folder cannot be forced, and a dry run owns up to what CredHub does not tell", async (t) => {
  const { set, environment: env } = await devServer(t);
  await set("/a/typed", "password", "canary");

  t.regex(
    (await inProcess(["rotate", "--path", "/a", "--force"], { env })).stderr,
    /cannot be used with option '--force'/,
  );
  t.regex(
    (await inProcess(["rotate", "/a/typed", "--dry-run"], { env })).stdout,
    /Unless the store finds that it was set by hand/,
  );
});
