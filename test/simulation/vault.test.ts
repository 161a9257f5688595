import { randomUUID } from "node:crypto";
import test from "ava";
import fc from "fast-check";
import { sharedVault } from "../support/vault.js";
import { Clock } from "./clock.js";
import { MemoryVault } from "./stores/vault.js";

const oneOf = fc.constantFrom;
const some = (shape) => fc.record(shape, { requiredKeys: [], noNullPrototype: true });
const manyKeys = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, "v"]));

const write = fc.record({
  data: oneOf({ b: "1", a: "2" }, { a: null, c: { d: 1, e: { f: [] }, g: {} } }, { c: { d: null } }, {}),
  options: fc.oneof({ weight: 4, arbitrary: oneOf({}) }, { weight: 1, arbitrary: some({ cas: fc.nat(2) }) }),
});
const withinLimits = [{}, { a: "1" }, { b: "x".repeat(512) }, { ["k".repeat(128)]: "1" }, manyKeys(64)];
const pastLimits = [{ a: "" }, { a: "\n" }, { b: "é".repeat(257) }, { ["k".repeat(129)]: "1" }, manyKeys(65)];
const settings = (...more) =>
  some({
    max_versions: oneOf(0, 2, 12),
    cas_required: oneOf(false, false, false, true),
    custom_metadata: oneOf(...withinLimits, ...withinLimits, ...pastLimits, ...more),
  });
const versions = fc.record({ versions: fc.array(fc.nat(5), { maxLength: 3 }) });

/** A request is its method, its path below the mount, and its body. */
const request = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(oneOf("POST"), oneOf("data/a", "data/a", "data/a/b"), write) },
  fc.tuple(oneOf("PATCH"), oneOf("data/a"), write),
  fc.tuple(oneOf("GET"), oneOf("data/a", "data/a?version=1", "data/a?version=3", "subkeys/a", "subkeys/a?depth=1")),
  fc.tuple(oneOf("GET"), oneOf("metadata/a", "metadata?list=true", "metadata/a?list=true", "config")),
  { weight: 3, arbitrary: fc.tuple(oneOf("POST"), oneOf("delete/a", "delete/a", "undelete/a", "destroy/a"), versions) },
  fc.tuple(oneOf("DELETE"), oneOf("data/a", "data/a", "metadata/a")),
  fc.tuple(oneOf("POST"), oneOf("metadata/a"), settings()),
  fc.tuple(oneOf("PATCH"), oneOf("metadata/a"), settings({ a: null }, { a: null, c: "1" })),
  fc.tuple(oneOf("POST"), oneOf("config"), fc.record({ max_versions: oneOf(0, 0, 3) })),
);

const phrases = /check-and-set parameter (did not match|required)|validation failed|permission denied/;

/** Times are left out, and so is what Vault says of who made a change. */
function essence(status, text) {
  const { data, errors } = JSON.parse(text || "{}", (key, value) => {
    if (/_by$/.test(key)) return undefined;
    return key.endsWith("_time") ? value !== "" : value;
  });
  // A change that has only a warning to report is a 200 in place of a 204.
  if (status < 300 && !data) return "done";
  return { status, data: data ?? null, errors: errors?.map((error) => phrases.exec(error)?.[0]) };
}

/** Each call of the result sends one request to a new mount of a real Vault and to the imitation, and compares. */
async function sideBySide(t, policy) {
  const vault = await sharedVault();
  const mount = randomUUID();
  await vault.api("POST", `sys/mounts/${mount}`, { type: "kv", options: { version: "2" } });
  await vault.ready(mount);
  const there = (text) => text?.replaceAll("secret/", `${mount}/`);
  const rules = { ...policy, "sys/capabilities-self": ["update"] };
  const { VAULT_TOKEN } = policy ? await vault.as(JSON.parse(there(JSON.stringify(rules)))) : vault.environment;
  const imitation = Object.assign(new MemoryVault(new Clock()), policy && { policy });

  return async (method, path, json) => {
    const body = JSON.stringify(json);
    const headers = { "content-type": `application/${method === "PATCH" ? "merge-patch+json" : "json"}` };
    const real = await fetch(`${vault.url}/v1/${there(path)}`, {
      method,
      headers: { ...headers, "x-vault-token": VAULT_TOKEN },
      body: there(body),
    });
    const expected = essence(real.status, (await real.text()).replaceAll(mount, "secret"));
    const { status, text } = imitation.answer({ method, url: new URL(`/v1/${path}`, vault.url), headers, body }, {});
    t.deepEqual(essence(status, text), expected, `${method} ${path} ${body?.slice(0, 200)}`);
    return expected;
  };
}

test("the Vault in memory answers generated requests as a real one does", async (t) => {
  const send = await sideBySide(t);
  const outcomes = new Set();
  for (const [method, path, body] of fc.sample(request, { seed: 1, numRuns: 700, unbiased: true })) {
    outcomes.add((await send(method, `secret/${path}`, body)).status);
    if (method !== "GET") await send("GET", "secret/metadata/a");
  }
  t.deepEqual([...outcomes].sort(), [200, 400, 404, undefined]);
});

test("the Vault in memory prunes at 10 versions as a real one does", async (t) => {
  const send = await sideBySide(t);
  for (let count = 0; count < 12; count++) await send("POST", "secret/data/a", { data: { count } });

  t.like((await send("GET", "secret/metadata/a")).data, { oldest_version: 3, current_version: 12 });
});

test("the Vault in memory applies a policy as a real one does", async (t) => {
  const send = await sideBySide(t, {
    "secret/data/*": ["create", "read"],
    "secret/data/open": ["create", "update", "patch"],
    "secret/data/shut*": ["deny"],
    "secret/+/open": ["update", "delete"],
    "secret/metadata/": ["list"],
  });
  for (const name of ["a", "a", "open", "open", "shut"]) {
    for (const method of ["POST", "PATCH"]) await send(method, `secret/data/${name}`, { data: { a: "1" } });
    for (const section of ["data", "metadata"]) await send("GET", `secret/${section}/${name}`);
    await send("POST", `secret/metadata/${name}`, { max_versions: 3 });
    await send("POST", `secret/delete/${name}`, { versions: [1] });
    await send("POST", "sys/capabilities-self", { paths: [`secret/data/${name}`, `secret/destroy/${name}`] });
  }
  await send("GET", "secret/metadata?list=true");
});
