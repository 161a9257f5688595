import { generateKeyPairSync } from "node:crypto";
import { createWorld, onEachFlavour, ref, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";
import { holdsSecret } from "../../support/leaks.js";

const name = "/secret/it";
const result = 'canary "moved" é\\';
const password = ["random_password", { result, bcrypt_hash: "$2a$10$hash", length: 17 }];
const noInput = { rotation_triggers: { imported: "true" } };
const inVault = (map) => [
  "vault_kv_secret_v2",
  { mount: "secret/", name: "it", data_json: map && JSON.stringify(map) },
];

const pair = generateKeyPairSync("ec", { namedCurve: "P-256" });
const ecdsa = {
  algorithm: "ECDSA",
  private_key_pem: pair.privateKey.export({ type: "sec1", format: "pem" }),
  private_key_pem_pkcs8: pair.privateKey.export({ type: "pkcs8", format: "pem" }),
  public_key_pem: pair.publicKey.export({ type: "spki", format: "pem" }),
};

/** The host gets another provider's resource in state, and a configuration that moves it to `TYPE.it`. */
function moving(host, [origin, attributes], type, body = {}, others = {}) {
  host.state = { [`${origin}.it`]: { attributes, provider: "provider", dependencies: [] } };
  return host.configure({ [`${type}.it`]: { name, ...body }, moved: { [`${origin}.it`]: `${type}.it` }, ...others });
}

const isInState = (host) => holdsSecret(JSON.stringify(host.state), result);
const errorsOf = async (running) => summaries((await running).errors);

onEachFlavour("each origin is stored as the type that takes it, and the next plan is empty", async (t, { flavour }) => {
  const cases = [
    [password, "credhub_password", {}, result],
    [password, "credhub_password", { name: unknownUntilApply(name), rotate_interval: "90d" }, result],
    [password, "credhub_user", { username: "app", metadata: { a: "b" } }, { username: "app", password: result }],
    [password, "credhub_generic", { type: "value", ...noInput }, result],
    [["tls_private_key", ecdsa], "credhub_generic", { type: "value", ...noInput }, ecdsa.private_key_pem],
    [inVault({ password: result }), "credhub_password", {}, result],
    [inVault({ a: [result] }), "credhub_generic", { type: "json", data_json_wo: { a: [result] } }, { a: [result] }],
  ];
  for (const [origin, type, body, expected] of cases) {
    const { host, value, versionCount } = createWorld(flavour);

    const { actions } = await succeeds(moving(host, origin, type, body).apply());

    t.deepEqual(actions, { [`${type}.it`]: "update" });
    t.like({ value: value(name), count: versionCount(name) }, { value: expected, count: 1 });
    t.like(host.attributes(`${type}.it`), { moved_from: null, rotation_reason: `moved from ${origin[0]}` });
    t.false(isInState(host));
    if (typeof body.name !== "object") t.deepEqual((await succeeds(host.plan())).actions, {});
  }
});

const { private_key_pem: pem } = ecdsa;
const inGenericSecret = [
  "vault_generic_secret",
  { path: "secret/it", data_json: JSON.stringify({ password: result }) },
];
const fromEachOrigin = [
  { origin: password, secret: result },
  { origin: inVault({ password: result }), secret: result },
  { origin: inGenericSecret, secret: result },
  { origin: ["tls_private_key", ecdsa], secret: pem, type: "credhub_generic", body: { type: "value", ...noInput } },
];

for (const { origin, secret, type = "credhub_password", body } of fromEachOrigin) {
  const title = `${origin[0]}: after a refresh, and whichever call of a move fails, the value is in state or in the store`;
  onEachFlavour(title, async (t, { flavour }) => {
    // A Vault resource's value is JSON inside JSON.
    const isHeldBy = ({ state }) =>
      [secret, JSON.stringify(secret).slice(1, -1)].some((text) => holdsSecret(JSON.stringify(state), text));
    let struck = 0;
    for (const fault of ["error", "outage", "interrupt"].flatMap((kind) => [{ kind }, { kind, when: "after" }])) {
      for (let at = 1; ; at++) {
        const { host, server, value, values } = createWorld(flavour);
        moving(host, origin, type, { ...body, metadata: { owner: "web" } });
        if (fault.when) await succeeds(host.apply({ refreshOnly: true }));
        t.true(isHeldBy(host));
        server.setFault({ ...fault, at });
        await host.apply();
        if (!server.faultStruck) break;
        struck++;
        t.true(isHeldBy(host) || value(name) === secret);

        server.setFault();
        // Hosts drop the private data if the plugin dies.
        if (host.attributes(`${type}.it`)?.moved_from) host.editState(`${type}.it`, {}, null);
        await succeeds(host.apply());
        t.deepEqual([values(name), isHeldBy(host)], [[secret], false]);
      }
    }
    t.true(struck >= 30);
  });
}

onEachFlavour("a different value is never overwritten, whenever it appears", async (t, { host, set, values }) => {
  const plan = await succeeds(moving(host, password, "credhub_password", { on_exists: "overwrite" }).plan());
  await set(name, "password", result);
  await set(name, "password", "another");

  t.deepEqual(await errorsOf(host.applySaved(plan)), ["The name holds a different value"]);
  t.deepEqual(await errorsOf(host.plan()), ["The name holds a different value"]);
  t.deepEqual([values(name), isInState(host)], [[result, "another"], true]);
});

onEachFlavour("of two values that move to one name, the second stays in state", async (t, { host, values }) => {
  const moved = { "random_password.it": "credhub_password.it", "random_password.b": "credhub_password.b" };
  moving(host, password, "credhub_password", {}, { "credhub_password.b": { name }, moved });
  host.state["random_password.b"] = { ...host.state["random_password.it"], attributes: { result: "second" } };

  t.deepEqual(await errorsOf(host.apply()), ["The name holds a different value"]);

  const waiting = Object.values(host.state).flatMap(({ attributes }) => attributes.moved_from?.attributes.result ?? []);
  t.deepEqual([...values(name), ...waiting].sort(), [result, "second"]);
});

onEachFlavour("a key that is stored already, in another spelling, is adopted", async (t, { host, set, values }) => {
  await set(name, "value", ecdsa.private_key_pem_pkcs8);

  await succeeds(moving(host, ["tls_private_key", ecdsa], "credhub_generic", { type: "value", ...noInput }).apply());

  t.deepEqual(values(name), [ecdsa.private_key_pem_pkcs8]);
});

onEachFlavour("a Vault secret may be ahead of its state, but not another secret", async (t, { host, set, values }) => {
  await set(name, "password", "unrelated");
  moving(host, inVault({ password: result }), "credhub_password");
  t.deepEqual(await errorsOf(host.plan()), ["The name holds a different value"]);

  await set(name, "password", result);
  await set(name, "password", "newer");
  const { warnings } = await succeeds(host.apply());

  t.deepEqual(summaries(warnings), ["The secret is newer than the moved resource"]);
  t.deepEqual(values(name), ["unrelated", result, "newer"]);
});

onEachFlavour("a Vault secret under another name is written from state, with a warning", async (t, { host, value }) => {
  const { warnings } = await succeeds(
    moving(host, inVault({ password: result }), "credhub_password", { name: "/secret/new" }).apply(),
  );

  t.deepEqual([summaries(warnings), value("/secret/new")], [["The secret is written from state"], result]);
});

onEachFlavour("a move that cannot work is refused by the plan", async (t, { host, set, server }) => {
  await set("/secret/other", "password", "other");
  const cases = [
    [["random_id", { hex: "00" }], "credhub_password", {}, "This resource cannot be moved here"],
    [password, "credhub_rsa", {}, "This resource cannot be moved here"],
    [["random_password", { result: null }], "credhub_password", {}, "The moved resource cannot be read"],
    [["vault_generic_secret", {}], "credhub_password", {}, "The moved resource cannot be read"],
    [["tls_private_key", ecdsa], "credhub_rsa", {}, "The moved value does not fit the type"],
    [password, "credhub_generic", { type: "json", ...noInput }, "The moved value does not fit the type"],
    [inVault({ password: result, host: "db" }), "credhub_password", {}, "The moved value does not fit the type"],
    [inVault(null), "credhub_password", {}, "There is no value to move"],
    [inVault(null), "credhub_password", { name: "/secret/other" }, "There is no value to move"],
    [password, "credhub_password", { lifecycle: { ignore_changes: "all" } }, "The move needs an ignored argument"],
    [password, "credhub_password", { name: `${name}.credhub-tf-trash` }, "This name is reserved"],
  ];
  for (const [origin, type, body, expected] of cases) {
    const { errors } = await moving(host, origin, type, body).apply();
    t.deepEqual(summaries(errors), [expected]);
    t.false(holdsSecret(JSON.stringify(errors), result));
  }
  t.deepEqual([...new Set(server.calls.map(({ method }) => method))], ["read"]);
});

onEachFlavour("a value that waits in state cannot be destroyed or replaced", async (t, { host, values }) => {
  const address = "credhub_password.it";
  await succeeds(moving(host, password, "credhub_password").apply({ refreshOnly: true }));
  const unfinished = ["The move is not finished"];

  t.deepEqual(await errorsOf(host.plan({ replace: [address] })), unfinished);
  t.deepEqual(await errorsOf(host.plan({ destroy: true })), unfinished);
  host.taint(address);
  t.deepEqual(await errorsOf(host.apply()), unfinished);
  host.untaint(address);
  t.deepEqual(await errorsOf(host.configure({}).plan()), unfinished);

  await succeeds(host.configure({ [address]: { name } }).apply());
  t.deepEqual(values(name), [result]);
});

onEachFlavour("a move keeps a value that differs from the arguments, and then it rotates", async (t, world) => {
  const { host, values } = world;
  const reader = { "data.credhub_password.it": { cred_id: ref("credhub_password.it", "id") } };
  const body = { length: 40, rotation_triggers: { n: "1" } };

  const { warnings } = await succeeds(moving(host, password, "credhub_password", body, reader).apply());
  t.deepEqual([summaries(warnings), values(name)], [["Adopted a secret that differs"], [result]]);
  t.is(host.attributes("data.credhub_password.it").revision, host.attributes("credhub_password.it").revision);

  await succeeds(host.configure({ "credhub_password.it": { name, ...body, rotation_triggers: { n: "2" } } }).apply());
  t.deepEqual(
    values(name).map(({ length }) => length),
    [result.length, 40],
  );
});

onEachFlavour("the stored form of an unfinished move stays readable", async (t, { flavour }) => {
  const frozen = [
    { type: "random_password", name: null, attributes: { result: "kept" } },
    { type: "vault_kv_secret_v2", name, attributes: { data_json: '{"password":"kept"}' } },
    { type: "vault_generic_secret", name, attributes: { data_json: '{"password":"kept"}' } },
    { type: "tls_private_key", name: null, attributes: { algorithm: "ECDSA", private_key_pem: "kept" } },
  ];
  for (const moved_from of frozen) {
    const { host, values } = createWorld(flavour);
    const type = moved_from.type === "tls_private_key" ? "value" : "password";
    await succeeds(moving(host, password, "credhub_generic", { type, ...noInput }).apply({ refreshOnly: true }));
    host.editState("credhub_generic.it", { moved_from });

    await succeeds(host.apply());

    t.deepEqual(values(name), ["kept"]);
  }
});

onEachFlavour("a map that is moved to an owner of one key is told to import that key", async (t, world) => {
  const { host, newHost, set } = world;
  const map = { token: result, host: "db" };
  const adviceFor = async (type, body) =>
    (await moving(host, inVault(map), type, { key: "token", ...body }).plan()).errors[0].detail;
  t.regex(await adviceFor("credhub_password"), /credhub_generic of type "json", without key or keys/);
  await set(name, "json", map);

  for (const [type, body] of [["credhub_password"], ["credhub_generic", { type: "json", data_json_wo: map }]]) {
    const advice = await adviceFor(type, body);
    t.regex(advice, /an import block with the id "\/secret\/it#token"/);
    t.notRegex(advice, /credhub_generic|another name/);
  }
  const importer = newHost().configure({ "credhub_password.it": { name, key: "token" } });
  await succeeds(importer.import("credhub_password.it", `${name}#token`));
});
