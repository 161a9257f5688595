import test from "ava";
import { createWorld, onEachFlavour, ref, succeeds } from "../../simulation/world.js";

const name = "/secret/db";
const keys = { username: "user", password: "pass" };
const estate = { user: "app", pass: "hunter2", host: "db" };

/** These blocks copy what an ephemeral resource delivers to /secret/out, where the test can read it. */
const delivering = (type, attribute) => ({
  [`ephemeral.${type}.a`]: { cred_id: ref(`data.${type}.a`, "id") },
  "credhub_generic.out": { name: "/secret/out", type: "value", data_value_wo: ref(`ephemeral.${type}.a`, attribute) },
});

onEachFlavour("a reader with keys moves only with those keys, and its id delivers them", async (t, world) => {
  const { host, set, value } = world;
  await set(name, "json", estate);
  host.configure({ "data.credhub_user.a": { name, keys }, ...delivering("credhub_user", "password") });
  await succeeds(host.apply());
  const first = host.attributes("data.credhub_user.a");
  t.like(first, { username: "app", type: "user" });
  t.is(value("/secret/out"), "hunter2");

  await set(name, "json", { ...estate, host: "other" });
  await succeeds(host.apply());
  t.deepEqual(host.attributes("data.credhub_user.a"), first);

  await set(name, "json", { ...estate, pass: "new" });
  await succeeds(host.apply());
  t.not(host.attributes("data.credhub_user.a").revision, first.revision);
  t.is(value("/secret/out"), "new");

  host.configure({
    "data.credhub_password.a": { name, keys: { password: "pass" }, versions_back: 1 },
    ...delivering("credhub_password", "password"),
  });
  await succeeds(host.apply());
  t.is(value("/secret/out"), "hunter2");
});

onEachFlavour("a key that is absent is named, or with allow_missing makes the secret missing", async (t, world) => {
  await world.set(name, "json", { user: "app" });

  const { errors } = await world.host.configure({ "data.credhub_user.a": { name, keys } }).plan();
  t.regex(errors[0].detail, /"\/secret\/db" lacks the key "pass"/);

  await succeeds(world.host.configure({ "data.credhub_user.a": { name, keys, allow_missing: true } }).apply());
  t.false(world.host.attributes("data.credhub_user.a").exists);
});

onEachFlavour("a key that holds no text is refused, and not delivered as an empty string", async (t, { host, set }) => {
  for (const [changed, field] of [
    [{ pass: 123456 }, "password"],
    [{ user: { first: "123456" } }, "username"],
  ]) {
    await set(name, "json", { ...estate, ...changed });
    for (const address of ["data.credhub_user.a", "ephemeral.credhub_user.a"]) {
      const { errors } = await host.configure({ [address]: { name, keys, allow_missing: true } }).plan();
      t.regex(errors[0]?.detail ?? "", new RegExp(`^The ${field} in "/secret/db" is not a string`));
      t.notRegex(errors[0].detail, /123456/);
    }
  }
});

test("keys that make no sense are refused", async (t) => {
  for (const [address, given, message] of [
    ["data.credhub_user.a", { keys: {} }, /It is empty/],
    ["data.credhub_certificate.a", { keys: { "tls.crt": "certificate" } }, /"tls.crt" is no field.*FIELD = "KEY"/],
    ["ephemeral.credhub_user.a", { keys: { username: "a", password: "a" } }, /Two fields have the key "a"/],
    ["ephemeral.credhub_user.a", { keys: { username: "user" } }, /Give a key for password too/],
    ["data.credhub_json.a", { keys: { a: "token\n" } }, /must be one line/],
    ["data.credhub_json.a", { keys: { a: "" } }, /must not be empty/],
    ["data.credhub_value.a", { key: "a", keys: { value: "a" } }, /either key or keys/],
  ]) {
    const { errors } = await createWorld("vault")
      .host.configure({ [address]: { name, ...given } })
      .plan();
    t.regex(errors[0].detail, message);
  }
});
