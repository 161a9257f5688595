import { generateKeyPairSync } from "node:crypto";
import test from "ava";
import { generate, generate as generateValue } from "../../../src/secrets/generators/generate.js";
import { certificateParameters } from "../../../src/secrets/x509.js";
import { createWorld, onEachFlavour, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";

const name = "/secret/it";
const pair = await generateValue({ type: "certificate", parameters: { common_name: "a" } });
const address = "credhub_certificate.it";
const certificate = (body) => ({ [address]: { name, self_sign: true, ...body } });
const generic = (type, document, more = {}) => ({
  "credhub_generic.it": { name, type, data_json_wo: document, ...more },
});
const importing = (body) => ({ ...certificate(body), import: { [address]: name } });

onEachFlavour("an escaped subject and its plain text are the same argument", async (t, world) => {
  const { host, value, versionCount } = world;
  await succeeds(host.configure(certificate({ organization: "Acme\\, Inc." })).apply());
  t.is(certificateParameters(value(name).certificate).organization, "Acme, Inc.");
  t.deepEqual((await succeeds(host.plan())).actions, {});

  await succeeds(host.configure(certificate({ organization: "Acme, Inc." })).apply());
  t.is(versionCount(name), 1);
  await succeeds(host.configure(certificate({ organization: "Acme; Inc." })).apply());
  t.is(versionCount(name), 2);
});

for (const [issued, organization, versions] of [
  ["Acme, Inc.", "Acme, Inc.", 1],
  ["Acme, Inc.", "Acme\\, Inc.", 1],
  ["Acme\\, Inc.", "Acme\\, Inc.", 1],
  ["Acme", " Acme ", 1],
  ["Acme", "Acme, Inc.", 2],
]) {
  onEachFlavour(`importing [${issued}] as [${organization}] leaves ${versions} version(s)`, async (t, world) => {
    await world.generate(name, "certificate", { organization: issued, self_sign: true });
    await succeeds(world.host.configure(importing({ organization })).apply());
    t.is(world.versionCount(name), versions);
  });
}

onEachFlavour("the arguments read off a certificate issue the same subject again", async (t, world) => {
  const { host, generate, value, versionCount } = world;
  const subject = { organization: "a\\, b", locality: "c, d" };
  await generate(name, "certificate", { ...subject, self_sign: true });
  await succeeds(host.configure(certificate({ common_name: "unused" })).import(address, name));
  const { organization, locality } = host.attributes(address);

  await succeeds(host.configure(certificate({ organization, locality })).apply());
  await succeeds(host.apply({ replace: [address] }));

  t.is(versionCount(name), 2);
  t.like(certificateParameters(value(name).certificate), subject);
});

onEachFlavour("a bad alternative name fails at plan, beside an unknown argument too", async (t, { host }) => {
  const body = { common_name: unknownUntilApply("a"), alternative_names: ["a..b"] };
  t.regex((await host.configure(certificate(body)).plan()).errors[0].detail, /"\/secret\/it".*"a\.\.b"/);
});

test("a certificate that CredHub could not generate is kept until a plan would reissue it", async (t) => {
  const { host, set } = createWorld("credhub");
  const body = { common_name: "a", alternative_names: ["pod.1abc"] };
  await set(name, "certificate", await generate({ type: "certificate", parameters: body }));
  await succeeds(host.configure(importing(body)).apply());
  t.deepEqual((await succeeds(host.plan())).actions, {});

  const { errors } = await host.configure(certificate({ ...body, common_name: "b" })).plan();
  t.regex(errors[0].detail, /does not take "pod.1abc"/);
});

const keyOf = (type, options) => generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });
const withKey = (private_key) => generic("certificate", JSON.stringify({ ...pair, private_key }));

for (const [fault, configuration, message] of [
  ["a number that overflows", generic("json", '{"canary": [1e400]}'), /would round/],
  ["a very long number", generic("json", `{"canary": ${"1".repeat(1001)}}`), /more than 1000 digits/],
  ["an EC key", withKey(keyOf("ec", { namedCurve: "P-256" })), /of type ec/],
  ["another certificate's key", withKey(keyOf("rsa", { modulusLength: 1024 })), /does not belong/],
  ["a key that is no PEM", withKey("canary"), /private_key must be PEM/],
  ["a certificate that is no PEM", generic("certificate", '{"certificate": "canary"}'), /certificate must be PEM/],
  ["both ca and ca_name", generic("certificate", JSON.stringify({ ...pair, ca_name: "/ca" })), /either ca or/],
  ["an unknown key", generic("user", '{"password": "a", "canary": "b"}'), /only the keys username, password/],
  ["a numeric password", generic("user", '{"password": 1}'), /password must be a string/],
  ["no password", generic("user", '{"username": "canary"}'), /Give it a password/],
  ["a subject that regeneration would damage", certificate({ locality: "a+b\\" }), /misread locality/],
  ["a subject that escapes make too long", certificate({ common_name: `${"a".repeat(62)},b` }), /65 characters/],
]) {
  test(`on CredHub, ${fault} fails at plan`, async (t) => {
    const { errors } = await createWorld("credhub").host.configure(configuration).plan();
    t.deepEqual(summaries(errors), ["Request refused"]);
    t.regex(errors[0].detail, message);
    t.notRegex(errors[0].detail, /canary|BEGIN/);
  });
}
