import { generateKeyPairSync } from "node:crypto";
import { generate as generateValue } from "../../../src/secrets/generators/generate.js";

const pem = {
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs1", format: "pem" },
};
const certificate = (parameters, signer) => generateValue({ type: "certificate", parameters }, signer);

/**
 * The estate has a secret of each type, and some that no configuration could generate. The result maps each secret's
 * name to its resource type.
 */
export async function plantEstate({ root, set, generate }) {
  const ca = `${root}/ca`;
  await generate(ca, "certificate", { common_name: "ca", is_ca: true });
  const leaf = { common_name: "leaf ${x}", alternative_names: ["a.example", "10.0.0.1"], key_usage: ["crl_sign"] };
  await generate(`${root}/leaf`, "certificate", { ...leaf, ca });
  await generate(`${root}/Mixed/Case`, "password", { length: 40, include_special: true }, { owner: '%{team} "a"' });
  await generate(`${root}/user`, "user", { username: "app" });
  await generate(`${root}/rsa`, "rsa");
  await generate(`${root}/ssh`, "ssh", { ssh_comment: "a b" });
  await set(`${root}/by-hand`, "password", "canary-by-hand");
  await set(`${root}/nameless`, "user", { password: "canary-nameless" });
  await set(`${root}/value`, "value", "canary-value");
  await set(`${root}/json`, "json", { deep: { token: "canary-json" } });

  const outside = await certificate({ common_name: "outside", is_ca: true });
  const signer = { certificate: outside.certificate, privateKey: outside.private_key };
  await set(
    `${root}/long-lived`,
    "certificate",
    await certificate({ common_name: "old", is_ca: true, duration: 7300 }),
  );
  await set(`${root}/bought`, "certificate", await certificate({ common_name: "bought", ca: "outside" }, signer));
  const weak = generateKeyPairSync("rsa", { modulusLength: 1024, ...pem });
  await set(`${root}/weak`, "rsa", { public_key: weak.publicKey, private_key: weak.privateKey });

  const byType = {
    certificate: ["ca", "leaf", "long-lived", "bought"],
    password: ["Mixed/Case", "by-hand"],
    user: ["user", "nameless"],
    rsa: ["rsa", "weak"],
    ssh: ["ssh"],
    generic: ["value", "json"],
  };
  return Object.fromEntries(
    Object.entries(byType).flatMap(([type, names]) => names.map((name) => [`${root}/${name}`, `credhub_${type}`])),
  );
}

export async function currentIds({ store }, names) {
  return Promise.all(names.map(async (name) => (await store.read(name)).id));
}
