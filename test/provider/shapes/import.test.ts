import test from "ava";
import { generate } from "../../../src/secrets/generators/generate.js";
import { createWorld, onEachFlavour, succeeds } from "../../simulation/world.js";

async function imported({ host, set }, type, value, name = "/secret/it") {
  const address = `credhub_${type}.it`;
  await set(name, type, value);
  const body = type === "certificate" ? { name, common_name: "a", self_sign: true } : { name };
  await succeeds(host.configure({ [address]: body }).import(address, name));
  const attributes = host.attributes(address);
  host.stateRm(address);
  return attributes;
}

const rules = ["length", "exclude_upper", "exclude_lower", "exclude_number", "include_special", "override_special"];
const recordedRules = (attributes) =>
  Object.fromEntries(rules.flatMap((rule) => (attributes[rule] ? [[rule, attributes[rule]]] : [])));

onEachFlavour("an import records the classes of a password that looks generated, and of no other", async (t, world) => {
  const cases = [
    ["k7!Qm2#xV9$pL4&wZ8*dR3?t", { include_special: true }],
    ["k7-Qm2_xV9-pL4_wZ8-dR3_t", { include_special: true, override_special: "-._" }],
    ["9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", { length: 40, exclude_upper: true }],
    ["hunter2!", {}],
    ["correct-horse-battery-staple", {}],
    ["20240101", {}],
  ];
  for (const [password, expected] of cases)
    t.deepEqual(recordedRules(await imported(world, "password", password)), expected, password);
});

onEachFlavour("an import records a key's algorithm, also from the private key alone", async (t, world) => {
  for (const key_algorithm of ["ecdsa-p256", "ecdsa-p384", "ed25519"]) {
    const keys = await generate({ type: "ssh", parameters: { key_algorithm } });
    for (const value of [keys, { private_key: keys.private_key }])
      t.like(await imported(world, "ssh", value), { key_algorithm, key_length: null });
  }
});

const issue = (parameters, ca?) =>
  generate(
    { type: "certificate", parameters: { common_name: "a", ...parameters } },
    ca && { certificate: ca.certificate, privateKey: ca.private_key },
  );

onEachFlavour("an import finds the stored CA of a certificate that was issued elsewhere", async (t, world) => {
  const [ca, namesake, absent] = await Promise.all([1, 2, 3].map(() => issue({ is_ca: true })));
  await world.set("/secret/app/bundle", "certificate", { certificate: ca.certificate });
  await world.set("/secret/app/ca", "certificate", namesake);
  await world.set("/secret/pki/ca", "certificate", ca);

  const signerOf = async (signer) =>
    (await imported(world, "certificate", await issue({}, signer), "/secret/app/tls")).ca;
  t.is(await signerOf(ca), "/secret/pki/ca");
  t.is(await signerOf(namesake), "/secret/app/ca");
  t.is(await signerOf(absent), null);
});

test("an import records no text that a host would respell, since the first apply would then write", async (t) => {
  const certificate = await issue({ organization: "e\u0301", locality: "\u00e9", self_sign: true });

  const attributes = await imported(createWorld("vault"), "certificate", certificate);

  t.like(attributes, { organization: null, locality: "\u00e9" });
});

test("an import records a certificate's algorithm", async (t) => {
  const attributes = await imported(createWorld("vault"), "certificate", await issue({ key_algorithm: "ecdsa-p384" }));
  t.like(attributes, { key_algorithm: "ecdsa-p384", key_length: null, self_sign: true });
});

onEachFlavour("an import keeps a certificate whose names are only spelt in another way", async (t, world) => {
  const [address, name] = ["credhub_certificate.it", "/secret/it"];
  await world.set(name, "certificate", await issue({ alternative_names: ["2001:db8::1", "A.example", "a.example"] }));
  const versionsAfterImport = async (alternative_names) => {
    const body = { name, common_name: "a", self_sign: true, alternative_names };
    const host = world.newHost().configure({ [address]: body, import: { [address]: name } });
    await succeeds(host.apply());
    return world.versionCount(name);
  };

  t.is(await versionsAfterImport(["2001:0DB8:0:0:0:0:0:1", "a.example"]), 1);
  t.is(await versionsAfterImport(["2001:db8::2", "a.example"]), 2);
});
