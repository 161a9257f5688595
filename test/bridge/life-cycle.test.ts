import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import test from "ava";
import { pathFromWire, pathToWire } from "../../src/bridge/messages.js";
import { temporaryFolder } from "../support/process.js";
import { failure, pack, unknown } from "./scripted-provider.js";
import { simulate } from "./simulated-host.js";

// An import looks for twins in the configuration of the current folder.
process.chdir(temporaryFolder());
writeFileSync("main.tf", 'resource "demo_thing" "a" { password_wo_version = 1\n variables_wo_version = 1 }');

const [first, second] = ["first-canary", "second-canary"];
const password = { password: { sensitive: true } };
const variables = { variables: { type: ["map", "string"], sensitive: true } };
const users = { user: { block: "list", members: { login: {}, password: { sensitive: true, required: true } } } };
const twin = (value, version = 1, name = "password") => ({ [`${name}_wo`]: value, [`${name}_wo_version`]: version });
const forcesNew = [["password"]];
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
/** The habit sets the attributes that `changes` gives. */
const setting = (changes) => (state, prior) => void Object.assign(state, changes(state, prior));
const writes = (host) => host.provider.seen.apply.length;

for (const protocol of [5, 6]) {
  for (const [action, habits] of [
    ["update", {}],
    ["replace", { forcesNew }],
  ]) {
    test(`protocol ${protocol}: only a new version causes the provider's ${action}, also while unknown`, async (t) => {
      const host = simulate(password, habits, protocol);
      t.is(await host.apply(twin(first)), "create");
      t.is(await host.apply(twin(second)), "none");
      t.is(await host.apply(twin(second), twin(unknown)), "none");
      t.is(host.provider.remote.password, first);

      for (const [version, atPlan] of [
        [2, {}],
        [3, twin(unknown, 3)],
        [4, twin(unknown, unknown)],
      ]) {
        t.is(await host.apply(twin(`${second}-${version}`, version), atPlan), action);
        t.is(host.provider.remote.password, `${second}-${version}`);
      }
      t.is(await host.apply(null), "delete");
      t.false(host.hasLeaked(first) || host.hasLeaked(second));
    });
  }
}

test("a plain argument stays in state, and its private state is the provider's own", async (t) => {
  const host = simulate(password, { apply: () => ({ private: Buffer.from('{ "a": 1 }') }) });
  await host.apply({ password: first });
  t.is(await host.apply({ password: first }), "none");
  t.true(host.hasLeaked(first));
  t.is(Buffer.from(host.private).toString(), '{ "a": 1 }');
});

test("an update of something else shows the provider no change in the value", async (t) => {
  const host = simulate(password, { forcesNew });
  await host.apply(twin(first));
  t.is(await host.apply({ ...twin(first), name: "b" }, twin(unknown)), "update");
  t.like(host.provider.seen.apply[1], { prior: { password: first }, planned: { password: first, name: "b" } });
});

test("a version that turns out to be unchanged sends nothing", async (t) => {
  const host = simulate(password);
  await host.apply(twin(first));
  t.is(await host.apply(twin(second), twin(unknown, unknown)), "update");
  t.is(writes(host), 1);
});

test("ignore_changes, which hides the twin from a plan, is no change", async (t) => {
  const host = simulate(password, { forcesNew });
  await host.apply(twin(first));
  t.is((await host.plan(twin(null))).action, "none");
  t.deepEqual((await host.plan(twin(null, 2))).errors, ["password_wo_version has no value"]);
});

test("a provider that stores a digest and keeps the raw value in private state leaks neither", async (t) => {
  const host = simulate(password, {
    forcesNew,
    plan(planned) {
      const shim = { _new_extra_shim: { password: planned.password, name: planned.name }, schema_version: "1" };
      planned.password = sha256(planned.password);
      return { private: Buffer.from(JSON.stringify(shim)) };
    },
  });
  await host.apply({ ...twin(first), name: "a" });
  t.is(await host.apply({ ...twin(first), name: "a" }), "none");
  t.like(host.provider.seen.apply[0], {
    planned: { password: first },
    private: '{"_new_extra_shim":{"name":"a"},"schema_version":"1"}',
  });
  t.false(host.hasLeaked(first));
});

test("private state that is not JSON comes back as it was, unless it holds the value", async (t) => {
  const host = simulate(password, { apply: () => ({ private: Buffer.from("\0opaque") }) });
  await host.apply(twin(first));
  host.provider.habits.apply = () => ({ private: Buffer.from(JSON.stringify({ key: btoa(`{"sent":"${second}"}`) })) });
  await host.apply(twin(second, 2));
  t.is(host.provider.seen.apply[1].private, "\0opaque");
  t.false(host.hasLeaked(second));
});

for (const [form, value, pattern] of [
  [
    "PEM",
    `-----BEGIN EC PRIVATE KEY-----\n${first}\n-----END EC PRIVATE KEY-----\n`,
    /^-----BEGIN EC PRIVATE KEY-----\n\w+\n-----END EC/,
  ],
  ["JSON", JSON.stringify({ secret_name: first }), /^\{"\w{32}":"\w{32}"\}$/],
  ["base64 of JSON", btoa(JSON.stringify({ a: first })), /^eyJ|^eyI/],
]) {
  test(`the previous value is shown as ${form} if it was`, async (t) => {
    const host = simulate(password);
    await host.apply(twin(value));
    await host.plan(twin(unknown, 2));
    t.regex(host.provider.seen.plan.at(-1).prior.password, pattern);
    t.false(host.hasLeaked(first) || host.hasLeaked("secret_name"));
  });
}

for (const [type, before, after] of [
  ["number", 1234567, 7654321],
  ["bool", true, false],
  [["list", "string"], [first], [first, second]],
]) {
  test(`a twin of type ${type} is sent for a new version only`, async (t) => {
    const host = simulate({ password: { type, sensitive: true } });
    const actions = [await host.apply(twin(before)), await host.apply(twin(after)), await host.apply(twin(after, 2))];
    t.deepEqual(actions, ["create", "none", "update"]);
    t.deepEqual([host.provider.remote.password, host.state.password], [after, null]);
  });
}

test("a provider that rejects the stand-in plans without it", async (t) => {
  const host = simulate(password, {
    plan: (_, prior) => (/^\w{32}$/.test(prior?.password) ? failure("No URL") : undefined),
  });
  await host.apply(twin(first));
  t.is(await host.apply(twin(second, 2)), "update");
  t.like(host.provider.seen.apply[1], { prior: { password: null }, planned: { password: second } });
});

test("a new version that the provider would ignore is an error, at plan or once the value is known", async (t) => {
  const host = simulate(password, { plan: setting((_, prior) => prior) });
  await host.apply(twin(first));
  t.deepEqual((await host.plan(twin(second, 2))).errors, ["The provider ignores a new password_wo"]);
  t.is(await host.apply(twin(second, 2), twin(unknown, 2)), "failed");
  t.is(host.state.password_wo_version, 1);
});

test("a refresh gets a stand-in only where it fails without one", async (t) => {
  const host = simulate(password);
  await host.apply(twin("{}"));
  await host.refresh();
  t.is(host.provider.seen.read.at(-1).password, null);
  host.provider.habits.read = (_, current) => (current.password ? undefined : failure("No JSON"));
  t.is(await host.apply(twin("{}")), "none");
});

test("without private state, a value is still withheld and rotated", async (t) => {
  const host = simulate(password, { forcesNew });
  await host.apply(twin(first));
  host.private = new Uint8Array();
  t.deepEqual([await host.apply(twin(first)), await host.apply(twin(second, 2))], ["none", "replace"]);
  t.false(host.hasLeaked(first));
});

test("moving to the twin calls the provider only for another value", async (t) => {
  for (const [value, action, count] of [
    [first, "update", 1],
    [second, "replace", 3],
  ]) {
    // This provider names the path whether or not it has changed, and leaves the comparison to the host.
    const host = simulate(password, { plan: () => ({ requiresReplace: forcesNew.map(pathToWire) }) });
    await host.apply({ password: first });
    t.is(await host.apply(twin(value)), action);
    t.deepEqual([writes(host), host.state.password, await host.apply(twin(value))], [count, null, "none"]);
  }
});

test("moving back sends the plain value, and dropping the twin never shows or sends another", async (t) => {
  const back = simulate(password);
  await back.apply(twin(first));
  t.deepEqual([await back.apply({ password: second }), back.state.password], ["update", second]);

  const dropped = simulate(
    { password: { sensitive: true, computed: true, optional: true } },
    {
      apply: setting((state) => ({ password: state.password ?? first })),
    },
  );
  await dropped.apply(twin(first));
  t.deepEqual([await dropped.apply({ name: "b" }), await dropped.apply({ name: "b" })], ["update", "none"]);
  t.is(dropped.provider.remote.password, first);
  t.false(dropped.hasLeaked(first));
});

test("moving back with the same value changes nothing, if the provider reads it back", async (t) => {
  const apply = setting((state) => ({ copy: state.password }));
  const host = simulate({ ...password, copy: { computed: true } }, { forcesNew, apply });
  await host.apply(twin(first));
  t.deepEqual([await host.apply({ password: first }), writes(host)], ["update", 1]);
  t.like(host.state, { password: first, copy: first });
  t.deepEqual([await host.apply({ password: first }), host.private.length], ["none", 0]);
});

test("a move to the twin that a provider without the value in state ignores is a warning", async (t) => {
  const host = simulate(password, { plan: setting(() => ({ password: "" })) });
  await host.apply({ password: first });
  t.deepEqual([await host.apply(twin(first)), host.warnings()], ["update", ["password_wo is not sent"]]);
});

test("a failed update keeps the old version, so the next apply sends the value", async (t) => {
  for (const start of [twin(first), { password: first }, {}]) {
    const host = simulate(password);
    await host.apply(start);
    // The server takes the value, and the update fails after that.
    host.provider.habits.apply = (state) => {
      host.provider.remote = state;
      return failure(`Cannot set ${JSON.stringify(second)}`);
    };
    t.is(await host.apply(twin(second, 2)), "failed");
    t.is(host.state.password_wo_version, start.password_wo_version ?? null);
    host.provider.habits.apply = undefined;
    t.deepEqual([await host.apply(twin(second, 2)), writes(host)], ["update", 3]);
    t.false(host.hasLeaked(second));
    t.is(host.messages[0].detail, 'Cannot set "[redacted]"');
  }
});

test("a failed move of an object to its twin leaves no part of the object", async (t) => {
  const host = simulate({ password: { type: ["object", { key: "string" }], sensitive: true } });
  await host.apply({ password: { key: first } });
  host.provider.habits.apply = () => failure("Down");
  t.is(await host.apply(twin({ key: second })), "failed");
  t.is(host.state.password, null);
});

test("a failed update keeps the version of the provider's own twin, in a block too", async (t) => {
  const own = { key_wo: { writeOnly: true }, key_wo_version: { type: "number" } };
  const host = simulate({ inner: { block: "list", members: own } });
  await host.apply({ inner: [{ key_wo_version: 1 }] });
  host.provider.habits.apply = () => failure("Down");
  await host.apply({ inner: [{ key_wo_version: 2 }] });
  t.is(host.state.inner[0].key_wo_version, 1);
});

test("a map's twin adds keys beside the plain ones, which change and drift as ever", async (t) => {
  const host = simulate(variables);
  const config = (mode, ...rest) => ({ variables: { MODE: mode }, ...twin(rest[0], rest[1], "variables") });
  await host.apply(config("a", { TOKEN: first, OLD: first }, 1));
  t.deepEqual(host.state.variables, { MODE: "a" });
  t.is(await host.apply(config("a", { TOKEN: first, OLD: first }, 1), twin(unknown, 1, "variables")), "none");

  host.provider.remote.variables.MODE = "drifted";
  t.is(await host.apply(config("a", { TOKEN: first, OLD: first }, 1)), "update");
  t.deepEqual(host.provider.seen.apply[1].prior.variables, { MODE: "drifted", TOKEN: first, OLD: first });

  t.is(await host.apply(config("b", { TOKEN: second }, 2), twin(unknown, 2, "variables")), "update");
  t.deepEqual(Object.keys(host.provider.seen.apply[2].prior.variables).sort(), ["MODE", "OLD", "TOKEN"]);
  t.deepEqual(host.provider.remote.variables, { MODE: "b", TOKEN: second });
  t.false(host.hasLeaked(first) || host.hasLeaked(second));
});

test("a map's keys move to the twin one by one, with no write", async (t) => {
  const host = simulate(variables, { forcesNew: [["variables"]] });
  await host.apply({ variables: { A: first, B: second } });
  t.is(await host.apply({ variables: { B: second }, ...twin({ A: first }, 1, "variables") }), "update");
  t.is(await host.apply(twin({ A: first, B: second }, 1, "variables")), "update");
  t.deepEqual([writes(host), host.state.variables], [1, null]);
});

test("each block of a list has its own version, and a reordered refresh leaks nothing", async (t) => {
  const host = simulate(users, { forcesNew: [["user", 1, "password"]] });
  const config = (a, b) => ({
    user: [
      { login: "a", ...twin(first, a) },
      { login: "b", ...twin(second, b) },
      { login: "c", password: "plain" },
    ],
  });
  await host.apply(config(1, 1));
  t.is(await host.apply(config(2, 1)), "update");
  t.is(host.provider.seen.apply[1].prior.user[1].password, second);
  t.is(await host.apply(config(2, 2)), "replace");

  host.provider.remote.user.reverse().push({ login: "d", password: first });
  await host.refresh();
  t.false(host.hasLeaked(first) || host.hasLeaked(second));
});

test("a block that one refresh misses has its value withheld by the next", async (t) => {
  const host = simulate(users, { read: setting(() => ({ user: [] })) });
  const config = { user: [{ login: "a", ...twin(first) }] };
  await host.apply(config);
  await host.refresh();
  host.provider.habits.read = undefined;

  t.deepEqual([await host.apply(config), await host.apply(config)], ["update", "none"]);
  t.false(host.hasLeaked(first));
});

test("a block that takes another's place in a list is sent, even with the same version and after a failure", async (t) => {
  const host = simulate(users);
  const user = (login, value) => ({ login, ...twin(value) });
  const lastChanges = () => {
    const { prior, planned } = host.provider.seen.apply.at(-1);
    return planned.user.map(({ password }, index) => password !== prior.user[index]?.password);
  };
  await host.apply({ user: [user("a", first)] });
  await host.apply({ user: [user("renamed", first)] });
  t.deepEqual(lastChanges(), [false]);

  const inserted = { user: [user("b", second), user("renamed", first)] };
  host.provider.habits.apply = (state) => {
    host.provider.remote = state;
    return failure("Down");
  };
  await host.apply(inserted);
  host.provider.habits.apply = undefined;
  await host.apply(inserted);
  t.deepEqual(lastChanges(), [true, true]);

  await host.apply({ user: [...inserted.user, user("c", first)] });
  t.deepEqual(lastChanges(), [false, false, true]);
  t.false(host.hasLeaked(first) || host.hasLeaked(second));
});

test("an import shows no value, and sends one only if the remote one differs", async (t) => {
  const remote = { id: "thing-1", name: null, password: first, copy: `is ${first}` };
  for (const [value, action, count] of [
    [first, "update", 0],
    [second, "replace", 2],
  ]) {
    const host = simulate(
      { ...password, copy: { computed: true } },
      { forcesNew, apply: setting((state) => ({ copy: `is ${state.password}` })) },
    );
    await host.import(remote);
    t.deepEqual([await host.apply(twin(value)), writes(host), await host.apply(twin(value))], [action, count, "none"]);
    t.false(host.hasLeaked(first));
  }
});

test("an import of a value that cannot be read back says that it is not sent", async (t) => {
  const host = simulate(password, { forcesNew });
  await host.import({ id: "thing-1", name: null, password: "" });
  t.deepEqual([await host.apply(twin(first)), writes(host)], ["update", 0]);
  t.deepEqual(host.warnings(), ["password_wo is not sent"]);
  t.is(await host.apply(twin(first, 2)), "replace");
});

test("an import splits a map, and gives a resource without a twin its plaintext with no write", async (t) => {
  const host = simulate({ ...variables, ...password }, { forcesNew });
  await host.import({ id: "thing-1", name: null, password: second, variables: { MODE: "a", TOKEN: first } });
  t.is(
    await host.apply({ password: second, variables: { MODE: "a" }, ...twin({ TOKEN: first }, 1, "variables") }),
    "update",
  );
  t.deepEqual([writes(host), host.state.password, host.state.variables], [0, second, { MODE: "a" }]);
  t.false(host.hasLeaked(first));
});

test("an import withholds nothing where the configuration names no twin", async (t) => {
  const host = simulate({ token: { sensitive: true } });
  await host.import({ id: "thing-1", name: null, token: first });
  t.deepEqual([await host.apply({ token: first }), host.private.length], ["none", 0]);
});

test("a move keeps the version, and shows the provider its own address", async (t) => {
  const host = simulate(password, { forcesNew });
  await host.apply(twin(first));
  await host.move();
  t.deepEqual([await host.apply(twin(first)), host.provider.seen.move], ["none", ["example.test/demo/demo"]]);
  t.false(host.hasLeaked(first));
  t.like((await host.call("generate", { state: pack(host.state) })).state, { password_wo: null });
});

test("validation names each mistake, and lets an unknown pass", async (t) => {
  const host = simulate({ ...password, ...variables, ...users });
  for (const [config, errors] of [
    [{ password: "a", ...twin(first) }, ["Both password and password_wo are set"]],
    [twin(first, null), ["password_wo has no version"]],
    [twin(null, 1), ["password_wo_version has no value"]],
    [{ user: [{}] }, ["Missing required argument"]],
    [{ user: [twin(first), twin(first, null)] }, ["user[1].password_wo has no version"]],
    [{ variables: { A: "a" }, ...twin({ A: first }, 1, "variables") }, ["Both variables and variables_wo are set"]],
    [{ variables: { A: "a" }, ...twin({ B: first }, 1, "variables") }, []],
    [{ password: unknown, ...twin(unknown, null) }, []],
  ])
    t.deepEqual(await host.validate(config), errors);
  t.deepEqual((await host.plan(twin(unknown, null))).errors, ["password_wo has no version"]);
  t.deepEqual(await host.validate(twin(first), false), ["password_wo needs a newer host"]);
  t.false(host.hasLeaked(first));
});

test("the provider's own validation gets the value, and its complaint points at the twin", async (t) => {
  const host = simulate(password, {
    validate: (config) => ({
      diagnostics: [{ ...failure(`${config.password} is weak`).diagnostics[0], attribute: pathToWire(["password"]) }],
    }),
  });
  await host.validate(twin(first));
  t.deepEqual(
    [host.messages[0].detail, pathFromWire(host.messages[0].attribute)],
    ["[redacted] is weak", ["password_wo"]],
  );
});

const hash = (name, encoding) => (text) => createHash(name).update(text).digest(encoding);
const pem = `-----BEGIN PRIVATE KEY-----\n${btoa(first.repeat(4))}\n${btoa(second.repeat(3))}\n-----END PRIVATE KEY-----\n`;

for (const [what, value, echo] of [
  ["the value", first, (text) => text],
  ["a short value", "123", (text) => text],
  ["the value in a URL", "a canary/&", (text) => `db://app:${encodeURIComponent(text)}@host`],
  ["the value inside base64", first, (text) => btoa(`app:${text}!`)],
  ["what base64 holds", btoa(first), atob],
  ["a member of JSON", JSON.stringify({ a: [{ pin: 4711 }] }), () => ({ pin: "4711" })],
  ["the password of a URL", "db://app:hunter2@host/x", () => "password=hunter2"],
  ["the decoded password of a URL", "db://app:a%40b%2Fc@host/x", () => "a@b/c"],
  ["a short value after an escape", "hunter2", (text) => `login=app%3A${text}`],
  ["the start of the value", `${first}-and-more`, (text) => text.slice(0, 10)],
  ["a key with other line ends", `note\n${pem}`, () => pem.replaceAll("\n", "\r\n")],
  ["MD5", first, hash("md5", "hex")],
  ["SHA-256 in base64", first, hash("sha256", "base64")],
  ["the digest of what base64 holds", btoa(`\xff${first}`), (text) => hash("sha1", "hex")(Buffer.from(text, "base64"))],
  ["the digest of the trimmed value", `${first}\n`, (text) => `sha512:${hash("sha512", "hex")(text.trim())}`],
]) {
  test(`an echo of ${what} is withheld, on later refreshes too, and plans no change`, async (t) => {
    const habits = {
      forcesNew: [["copy"]],
      apply: setting((state) => ({ copy: echo(state.password), arn: "arn:thing-1" })),
      read: setting(() => ({ password: null })),
    };
    const host = simulate({ ...password, copy: { computed: true }, arn: { computed: true } }, habits);
    await host.apply(twin(value));
    t.is(await host.apply(twin(value)), "none");
    t.like(host.state, { copy: null, arn: "arn:thing-1" });
    t.deepEqual(host.warnings(), ["Attributes withheld from state"]);
  });
}

test("an echo that appears only on a refresh, in a set, is withheld", async (t) => {
  const host = simulate(
    { ...password, login: { block: "set", members: { host: {}, url: { computed: true } } } },
    { read: (state) => void Object.assign(state, { password: null, login: [{ host: "a", url: `db://a?${first}` }] }) },
  );
  await host.apply({ ...twin(first), login: [{ host: "a" }] });
  await host.refresh();
  t.deepEqual(host.state.login, [{ host: "a", url: null }]);
  t.false(host.hasLeaked(first));
});

test("what a refresh could fill is withheld if the resource cannot be read back after a change", async (t) => {
  for (const read of [() => failure("Down"), () => ({ state: pack(null) }), () => Promise.reject(new Error())]) {
    const host = simulate(
      { ...password, url: { computed: true }, arn: { computed: true } },
      { read, apply: setting(() => ({ arn: "arn:thing-1" })) },
    );
    t.is(await host.apply(twin(first)), "create");
    t.regex(host.messages[0].detail, /could not be read back.*stay null: url\./);

    host.provider.habits.read = setting(() => ({ password: null, url: `db://a?${first}` }));
    t.is(await host.apply(twin(first)), "none");
    t.like(host.state, { url: null, arn: "arn:thing-1" });
    t.false(host.hasLeaked(first));
  }
});

test("a short value is redacted after an escape, but not inside a word", async (t) => {
  const host = simulate(password, { validate: () => failure(String.raw`a\nhunt \u003ehunt %3Dhunt shunt`) });
  await host.validate(twin("hunt"));
  t.is(host.messages[0].detail, String.raw`a\n[redacted] \u003e[redacted] %3D[redacted] shunt`);
});

test("an echo of any type is withheld, also after an import, and after private state is lost", async (t) => {
  for (const [type, copy] of [
    ["string", sha256("4711")],
    ["number", 4711],
    [["object", { pin: "string" }], { pin: "4711" }],
  ]) {
    const host = simulate({ ...password, copy: { type, computed: true } }, { plan: setting((_, prior) => prior) });
    await host.import({ id: "thing-1", name: null, password: null, copy });
    await host.apply(twin("4711"));
    t.deepEqual([await host.apply(twin("4711")), host.state.copy], ["none", null]);
    t.is(host.provider.seen.plan.at(-1).prior.copy, type === "string" ? "" : null);
    host.private = new Uint8Array();
    await host.refresh();
    t.is(host.state.copy, null);
  }
});

test("a digest that the provider plans is withheld, and still forces its replacement", async (t) => {
  const plan = setting(({ password }) => ({ digest: typeof password === "string" ? sha256(password) : unknown }));
  const host = simulate({ ...password, digest: { computed: true } }, { plan, forcesNew: [["digest"]] });
  const actions = [await host.apply(twin(first)), await host.apply(twin(first)), await host.apply(twin(second, 2))];
  t.deepEqual(actions, ["create", "none", "replace"]);
  t.false(host.hasLeaked(first) || host.hasLeaked(second));
});

test("what a secret shares with the configuration or with a default is no echo", async (t) => {
  const host = simulate(
    { ...password, region: { computed: true }, arn: { computed: true } },
    {
      plan: setting(() => ({ region: "north-1" })),
      apply: setting(({ region, name }) => ({ arn: `arn:${region}:${name}` })),
    },
  );
  const secret = JSON.stringify({ region: "north-1", project: "billing", key: first });
  await host.apply({ name: "billing", ...twin(secret) }, twin(unknown));
  t.is(await host.apply({ name: "billing", ...twin(secret) }), "none");
  t.like(host.state, { region: "north-1", arn: "arn:north-1:billing" });
});

test("an id or an identity that echoes the value is kept, and named", async (t) => {
  const byId = simulate(password, { apply: setting((state) => ({ id: sha256(state.password) })) });
  await byId.apply(twin(first));
  t.is(byId.state.id, sha256(first));
  t.deepEqual(byId.warnings(), ["The id of demo_thing reveals a write-only value"]);

  const byIdentity = simulate(password, { apply: (state) => ({ identity: { data: pack({ key: state.password }) } }) });
  await byIdentity.apply(twin(first));
  t.deepEqual(byIdentity.warnings(), ["The identity of demo_thing reveals a write-only value"]);
});
