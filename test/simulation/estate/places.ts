// A place is where one value lives: `{ name }`, or `{ name, key }` in a map. Values are made so that they can be found
// in any form that the provider may store them in, and so that a password's length tells its key.
import { ref } from "../host/configuration.js";

/** No name starts with another, so whatever starts with one belongs to it. */
export const [map, one, two, given, root, web, api] = ["map", "one", "two", "given", "root", "web", "api"].map(
  (name) => `/secret/${name}`,
);
export const leafKey = "tls.key";
const lengths = { a: 101, b: 102, c: 103, login: 104 };
const wholeLength = 100;

export const leaves = [{ name: web }, { name: api }, { name: map, key: leafKey }];
export const places = [
  ...[...Object.keys(lengths), "token", "vendor"].map((key) => ({ name: map, key })),
  ...[one, two, given, root].map((name) => ({ name })),
  ...leaves,
];

export const labelOf = ({ name, key }) => (key ? `${name}#${key}` : name);
export const isSamePlace = (a, b) => a.name === b.name && a.key === b.key;
export const covers = (outer, inner) => outer.name === inner.name && (!outer.key || outer.key === inner.key);
export const placeOfState = ({ name, key, keys }) => ({ name, key: key ?? keys?.password ?? keys?.private_key });

/** A private key is known by the second line of its PEM. */
const secretPattern =
  /(?<![A-Za-z0-9])[A-Za-z0-9]{100,104}(?![A-Za-z0-9])|supplied-\d+-canary|(?<=PRIVATE KEY-----\\n[^\\]{64}\\n)[^\\]{64}/g;

export const secretsIn = (data) => JSON.stringify(data ?? null).match(secretPattern) ?? [];

/** The result is the secret that a reader by name gets at the place, if there is one. */
export function published({ contents }, { name, key }) {
  const data = contents.current(name)?.data;
  return secretsIn(key ? data?.[key] : data)[0];
}

/** The result is `{ text, version }` for each copy of a place's values, under its name or beside it, readable or not. */
export function copiesOf({ contents }, { name, key }) {
  const length = key === leafKey ? 64 : lengths[key];
  return contents
    .versions()
    .filter((version) => version.name.startsWith(name))
    .flatMap((version) => secretsIn(version.data).map((text) => ({ text, version })))
    .filter(({ text }) => !key || text.length === length);
}

const types = { map: "generic", ca: "certificate", leaf: "certificate" };
export const typeOf = ({ kind }) => `credhub_${types[kind] ?? kind}`;

/**
 * A resource is `{ kind, name, key, edition, staging }` with its policies. The result is the blocks of one state. A
 * block refers to the placeholder or the CA that it needs, if the same state has it.
 */
export function blocksOf(resources, flavour) {
  function nameFrom(kind, name) {
    const address = Object.keys(resources).find((key) => resources[key].kind === kind && resources[key].name === name);
    return address ? ref(address, "name") : name;
  }

  function blockOf({ kind, name, key, edition = 0, staging, ...policies }) {
    if (kind === "placeholder") return { name, ...policies };
    const certificate = {
      common_name: labelOf({ name, key }),
      key_algorithm: flavour === "vault" ? "ecdsa-p256" : null,
    };
    const particular = {
      password: { key, length: lengths[key] ?? wholeLength },
      user: { username: "app", keys: { username: "login.name", password: key }, length: lengths[key] },
      map: { type: "json", data_json_wo: { token: `supplied-${edition}-canary` } },
      ca: { ...certificate, is_ca: true, duration: 1000 },
      leaf: { ...certificate, ca: nameFrom("ca", root), keys: key && { certificate: "tls.crt", private_key: key } },
    };
    return {
      name: key ? nameFrom("placeholder", name) : name,
      ...particular[kind],
      rotation_triggers: { edition: `${edition}` },
      staged: staging && true,
      ...policies,
    };
  }

  const blocks = {};
  for (const [address, resource] of Object.entries(resources)) {
    blocks[address] = blockOf(resource);
    if (resource.staging === "promoted")
      blocks[`credhub_promotion.${address.split(".")[1]}`] = { cred_id: ref(address, "id") };
  }
  return blocks;
}
