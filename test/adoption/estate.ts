import assert from "node:assert/strict";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { planAdoption } from "../../src/adoption/adopt.js";
import { parseState } from "../../src/adoption/state.js";
import { generateCertificate } from "../../src/secrets/generators/certificate.js";
import { noProgress } from "../rotation/harness.js";
import { createWorld } from "../simulation/world.js";

export const marked = (...steps) => ({ sensitive_attributes: [steps.map((value) => ({ type: "get_attr", value }))] });

/** The manual lists no reasons for a block to stay, so each reason must be followed by an instruction. */
const verbs =
  "apply check choose compute delete drop give grant import keep lower move name pass remove rename replace rewrite " +
  "run set start store";
const nextStep = new RegExp(`[.,;] (so )?(${verbs.replaceAll(" ", "|")}) `, "i");

/** An estate is a state as the random, tls and vault providers write it, together with a store in memory. */
export function newEstate(flavour = "vault") {
  const world = createWorld(flavour);
  const state = { version: 4, serial: 1, lineage: "test", outputs: {}, resources: [] };

  /** `address` must not end in an instance key. Give the key as `index_key` in `instance`. */
  function add(address, attributes, instance = {}) {
    const [, module, data, type, name] = /^(?:(module\..*?)\.)??(data\.)?(\w+)\.([^.]+)$/s.exec(address);
    const resource = { module, mode: data ? "data" : "managed", type, name };
    state.resources.push({ ...resource, instances: [{ attributes, ...instance }] });
    return attributes;
  }

  function password(address, settings = {}, instance = {}) {
    const { result = `Aa1${randomBytes(9).toString("hex")}` } = settings;
    add(address, { length: result.length, special: false, ...settings, result }, instance);
    return result;
  }

  async function secret(address, name, data, { metadata, attributes, ...instance } = {}) {
    const { createdAt } = await world.set(`/secret/${name}`, "json", data, metadata);
    const saved = { data_json: JSON.stringify(data), metadata: { created_time: createdAt } };
    add(address, { mount: "secret", name, ...saved, ...attributes }, instance);
  }

  function keyPair(address, algorithm, options = {}) {
    const { privateKey, publicKey } = generateKeyPairSync(algorithm, options);
    return add(address, {
      private_key_pem: privateKey.export({ type: algorithm === "rsa" ? "pkcs1" : "sec1", format: "pem" }),
      private_key_pem_pkcs8: privateKey.export({ type: "pkcs8", format: "pem" }),
      public_key_pem: publicKey.export({ type: "spki", format: "pem" }),
    });
  }

  /** The key and the certificate both get this label. `signer` is the result of an earlier call. */
  async function certificate(label, { signer, ...parameters } = {}, attributes = {}) {
    const made = await generateCertificate(
      { common_name: label, key_algorithm: "ecdsa-p256", duration: 30, ...parameters },
      signer && { certificate: signer.certificate, privateKey: signer.private_key },
    );
    const address = `tls_${signer ? "locally" : "self"}_signed_cert.${label}`;
    const dependencies = [`tls_private_key.${label}`, ...(signer?.blocks ?? [])];
    add(`tls_private_key.${label}`, { private_key_pem: made.private_key });
    const saved = { cert_pem: made.certificate, ca_cert_pem: signer?.certificate, validity_period_hours: 720 };
    add(address, { ...saved, ...attributes }, { dependencies });
    const pair = { certificate: made.certificate, private_key: made.private_key };
    return { ...pair, pair, blocks: [address, ...dependencies] };
  }

  async function adopt(options = {}, given = state) {
    const adoption = await planAdoption(world.store, parseState(given), options, noProgress);
    for (const { text } of adoption.left) assert.match(text, nextStep);
    const byAddress = (remarks) => {
      const texts = {};
      for (const { address, text } of remarks) texts[address] = `${texts[address] ?? ""}${text}`;
      return texts;
    };
    const hcl = adoption.configuration.replace(/ +/g, " ");
    return {
      ...adoption,
      hcl,
      removed: [...hcl.matchAll(/^removed \{\n from = (.*)\n\n lifecycle \{\n destroy = false$/gm)]
        .map(([, address]) => address)
        .sort(),
      left: byAddress(adoption.left),
      notes: byAddress(adoption.notes),
      everything: JSON.stringify(adoption),
    };
  }

  return { ...world, state, add, password, secret, keyPair, certificate, adopt };
}
