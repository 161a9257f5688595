import test from "ava";
import { newStateKey } from "../../src/secrets/state-key.js";
import { StoreError } from "../../src/stores/errors.js";
import { workspaceWithPeers } from "../support/peers.js";
import { marked, newEstate } from "./estate.js";

const pair = ["random_password.db", "vault_kv_secret_v2.db"];
const fed = { dependencies: ["random_password.db"] };

/** Each case spoils a password in a secret. Beside it is a sound one, which must still be taken over. */
const spoiled = {
  "a connection string": [
    ({ password, secret }) => {
      const value = password("random_password.db");
      return secret("vault_kv_secret_v2.db", "db", { password: value, url: `pg://app:${value}@db/` });
    },
    /key "url" is made from the result of random_password.db/,
  ],
  "an encoded copy, in a nested map": [
    ({ password, secret }) =>
      secret("vault_kv_secret_v2.db", "db", { docker: { auth: btoa(`app:${password("random_password.db")}`) } }),
    /key "docker" is made from the result/,
  ],
  "a short password inside a text": [
    ({ password, secret }) =>
      secret("vault_kv_secret_v2.db", "db", { line: `pin ${password("random_password.db", { result: "aB3dE" })}` }),
    /key "line" is made from the result/,
  ],
  "a final newline": [
    ({ password, secret }) =>
      secret("vault_kv_secret_v2.db", "db", { password: `${password("random_password.db")}\n` }),
    /key "password" is made from the result/,
  ],
  "a hash that a resource uses": [
    ({ password, secret, add }) => {
      add("helm_release.app", { values: ["admin: $2a$10$abcdefghijklmnop"] });
      const value = password("random_password.db", { bcrypt_hash: "$2a$10$abcdefghijklmnop" });
      return secret("vault_kv_secret_v2.db", "db", { password: value });
    },
    /helm_release.app.values uses its bcrypt_hash/,
  ],
  "a secret of another server": [
    ({ password, secret }) => {
      const attributes = { data_json: '{"password":"kept elsewhere"}' };
      return secret(
        "vault_kv_secret_v2.db",
        "db",
        { password: password("random_password.db") },
        { ...fed, attributes },
      );
    },
    /has another value in this store/,
  ],
  "a write-only secret of another server": [
    ({ password, secret }) => {
      const attributes = { data_json: null, metadata: { created_time: "2001-01-01T00:00:00.5Z" } };
      return secret(
        "vault_kv_secret_v2.db",
        "db",
        { password: password("random_password.db") },
        { ...fed, attributes },
      );
    },
    /has another value in this store/,
  ],
  "a secret that is gone": [
    async ({ password, secret, store }) => {
      await secret("vault_kv_secret_v2.db", "db", { password: password("random_password.db") }, fed);
      await store.delete("/secret/db");
    },
    /is not in this store/,
  ],
  "a key that cannot be owned": [
    ({ password, secret }) => secret("vault_kv_secret_v2.db", "db", { "a\nb": password("random_password.db") }),
    /cannot be owned/,
  ],
  "a key that HCL would change": [
    ({ password, secret }) => secret("vault_kv_secret_v2.db", "db", { "e\u0301": password("random_password.db") }),
    /composed form/,
  ],
  "a resource of ours with the same name": [
    ({ password, secret, add }) => {
      add("credhub_generic.db", { name: "secret/db" });
      return secret("vault_kv_secret_v2.db", "db", { password: password("random_password.db") });
    },
    /credhub_generic.db manages "\/secret\/db" too/,
  ],
};

for (const [title, settings, reason, instance] of [
  ["more than 1,024 characters", { result: "aB3".repeat(342) }, /more than 1024 characters/],
  ["letters among the punctuation", { special: true, override_special: "-x" }, /more than ASCII punctuation/],
  ["no room for each class", { result: "12345678", min_numeric: 8 }, /too short for its minimum counts/],
  ["a taint", {}, /tainted/, { status: "tainted" }],
  ["a deposed object", {}, /deposed/, { deposed: "00000001" }],
]) {
  const build = ({ password, secret }) =>
    secret("vault_kv_secret_v2.db", "db", { password: password("random_password.db", settings, instance) });
  spoiled[title] = [build, reason];
}

for (const [title, [build, reason]] of Object.entries(spoiled)) {
  test(`a password and its secret both stay for ${title}`, async (t) => {
    const estate = newEstate();
    await build(estate);
    await estate.secret("vault_kv_secret_v2.sound", "sound", { password: estate.password("random_password.sound") });

    const { left, removed, hcl } = await estate.adopt({ storeUnder: "/secret/new" });

    t.deepEqual(Object.keys(left).sort(), pair);
    t.regex(Object.values(left).join(), reason);
    t.deepEqual(removed, ["random_password.sound", "vault_kv_secret_v2.sound"]);
    t.notRegex(hcl, /\bdb\b/);
  });
}

test("one instance keeps its whole block, and all that the block is made from", async (t) => {
  const { password, secret, add, adopt } = newEstate();
  const read = "data.vault_kv_secret_v2.read";
  await secret(read, "read", { token: "of another team" });
  for (const [index_key, wrap] of [
    ["plain", (text) => text],
    ["wrapped", (text) => `<${text}>`],
  ]) {
    const data = { password: wrap(password(`random_password.${index_key}`)) };
    await secret("vault_kv_secret_v2.all", index_key, data, { index_key, dependencies: [read] });
  }
  add("vault_kv_secret.old", { path: "/" });

  const { configuration, left } = await adopt();

  t.is(configuration, "");
  t.like(left, {
    "random_password.plain":
      "vault_kv_secret_v2.all stays, and the two make up one secret. Start with vault_kv_secret_v2.all.",
    [read]: "vault_kv_secret_v2.all stays, and refers to it. Start with vault_kv_secret_v2.all.",
  });
  t.regex(left["vault_kv_secret.old"], /^"\/" has a name that this store refuses.*On Vault a name is/);
});

test("blocks that may come from one module's source stay together", async (t) => {
  const { secret, adopt } = newEstate();
  await secret("module.a.vault_kv_secret_v2.this", "a", { token: "the first value" });
  await secret("module.b.module.c.vault_kv_secret_v2.this", "b", { token: "the second value" });
  await secret("module.ab.vault_kv_secret_v2.other", "c", { token: "the third value" });
  await secret("vault_kv_secret_v2.this", "d", { token: "the fourth value" });

  const { left, removed } = await adopt({ leave: ["module.a"] });

  t.is((await adopt()).removed.length, 4);
  t.deepEqual(removed, ["module.ab.vault_kv_secret_v2.other", "vault_kv_secret_v2.this"]);
  t.regex(left["module.b.module.c.vault_kv_secret_v2.this"], /may be the same block/);
  await t.throwsAsync(adopt({ leave: ["module.d"] }), { message: /matches no block/ });
});

test("two resources for one name stay, and so does a state key", async (t) => {
  const { secret, add, adopt } = newEstate();
  await secret("vault_kv_secret_v2.one", "same", { token: "one value for both" });
  add("vault_generic_secret.two", { path: "secret/same", data_json: '{"token":"one value for both"}' });
  const keyed = newEstate();
  await keyed.store.write("/secret/key", newStateKey(), { replaces: null, metadata: null, stateKey: true });
  keyed.add("vault_generic_secret.key", { path: "secret/key" });

  const { configuration, left } = await adopt();

  t.is(configuration, "");
  t.regex(left["vault_generic_secret.two"], /vault_kv_secret_v2.one manages/);
  t.regex((await keyed.adopt()).left["vault_generic_secret.key"], /is a state key/);
});

test("a value that only state holds moves to a free name, and only if a folder is given", async (t) => {
  const { password, keyPair, set, adopt } = newEstate();
  password('module.app["eu"].random_password.db', {}, { index_key: 0 });
  password("random_password.taken");
  for (const index_key of ["a b", "a:b"]) password("random_password.alike", {}, { index_key });
  keyPair("tls_private_key.jwt", "rsa", { modulusLength: 2048 });
  await set("/secret/new/taken", "password", "another value");

  const [without, { created, left, hcl }] = [await adopt(), await adopt({ storeUnder: "secret/new/" })];

  t.is(without.configuration, "");
  t.regex(without.left["random_password.taken"], /--store-under/);
  t.deepEqual(created, ["/secret/new/app/eu/db/0", "/secret/new/jwt"]);
  t.deepEqual(Object.keys(left), ["random_password.taken", 'random_password.alike["a:b"]']);
  t.true(hcl.includes('from = module.app["eu"].random_password.db[0]\n to = credhub_password.app_db["eu/0"]'));
  t.true(hcl.includes("from = tls_private_key.jwt\n to = credhub_rsa.jwt"));
  await t.throwsAsync(adopt({ storeUnder: "/" }), { message: /No secret can be stored under/ });
});

for (const flavour of ["vault", "credhub"]) {
  test(`${flavour}: a secret that --path finds is imported, and never removed or written as a copy`, async (t) => {
    const { password, set, adopt } = newEstate(flavour);
    const value = password("random_password.db");
    await set("/secret/team/a", "json", { copy: value });
    await set("/secret/team/b", "password", value);

    const { hcl, notes } = await adopt({ path: ["/secret/team"] });

    t.regex(hcl, /"credhub_password" "db" \{\n name = "\/secret\/team\/b"\n length = 21\n on_destroy = "retain"\n\}/);
    t.notRegex(hcl, /credhub_generic/);
    t.regex(notes["random_password.db"], /"\/secret\/team\/a" holds its value too/);
    await t.throwsAsync(adopt({ path: ["/secret/taem"] }), { message: /no secret at or below "\/secret\/taem"/ });
  });
}

test("labels and keys never collide, with each other or with what state has", async (t) => {
  const { password, secret, add, adopt } = newEstate();
  add("credhub_password.a_b", { name: "/secret/ours" });
  await secret("vault_kv_secret_v2.all", "all", {
    one: password("module.a.random_password.b"),
    two: password("random_password.a_b"),
    three: password('module.c["x/y"].random_password.d', {}, { index_key: "z" }),
    four: password('module.c["x"].random_password.d', {}, { index_key: "y/z" }),
  });

  const { hcl } = await adopt();

  t.deepEqual(
    [...hcl.matchAll(/to = credhub_password.(.*)\n id = ".*#(.*)"/g)].map(([, to, key]) => `${key} ${to}`).sort(),
    ['four c_d["x/y/z"]', "one a_b_2", 'three c_d["x/y/z_2"]', "two a_b_3"],
  );
});

test("the report names outputs and write-only consumers, and warns of a key that may be computed", async (t) => {
  const { password, secret, add, state, adopt } = newEstate();
  const value = password("random_password.db");
  await secret("vault_kv_secret_v2.db", "db", { password: value });
  await secret("vault_kv_secret_v2.hash", "hash", { hash: "0123456789abcdef" }, fed);
  add("postgresql_role.app", { password_wo: null }, fed);
  state.outputs.url = { value: `pg://app:${value}@db`, type: "string" };

  const { replaced, notes, hcl } = await adopt();

  t.like(replaced[0], { address: "random_password.db", usedBy: ["postgresql_role.app", "output.url"] });
  t.regex(hcl, /ephemeral "credhub_password" "db"/);
  t.regex(notes["vault_kv_secret_v2.hash"], /depends on random_password.db/);
});

test("the instances of a block are delivered together, through locals", async (t) => {
  const { password, secret, add, adopt } = newEstate();
  for (const index_key of ["a", "b"]) {
    const value = password("random_password.db", {}, { index_key });
    await secret("vault_kv_secret_v2.db", index_key, { password: value }, { index_key });
  }
  add("postgresql_role.app", { password_wo: null }, fed);

  const { replaced, hcl } = await adopt();

  t.deepEqual(hcl.match(/^ephemeral .*/gm), ['ephemeral "credhub_secrets" "password_db" {']);
  t.deepEqual(replaced[0].rewrites[0], [
    "result",
    "local.password_db_values[KEY], with local.password_db_revisions[KEY] as its version",
  ]);
  t.regex(hcl, /for_each = local.password_db_instances\n/);
  t.regex(hcl, /password_db_revisions = \{ for key, secret in credhub_password.db : key => secret.revision \}/);
});

test("the instances of a data source are delivered as documents, as the vault provider gave them", async (t) => {
  const { secret, add, adopt } = newEstate();
  for (const index_key of ["a", "b"])
    await secret("data.vault_kv_secret_v2.db", index_key, { password: `canary-of-${index_key}-db` }, { index_key });
  add("postgresql_role.app", { password: "canary-of-a-db" }, { dependencies: ["data.vault_kv_secret_v2.db"] });

  t.regex((await adopt()).hcl, /ephemeral "credhub_secrets" "\w+" \{\n +cred_ids .*\n +as_documents = true\n/);
});

test("the report names every other place in which state holds a secret", async (t) => {
  const { password, secret, add, state, adopt } = newEstate();
  const value = password("random_password.db");
  await secret("vault_kv_secret_v2.app", "app", { token: "canary-of-a-string", db: value, host: "db.example.com" });
  add("random_string.token", { result: "canary-of-a-string", length: 18 });
  add("random_bytes.seed", { hex: "canary-never-stored" }, marked("hex"));
  add("aws_db_instance.db", { password: value, address: "db.example.com" }, marked("password"));
  state.outputs.header = { value: { basic: btoa("app:canary-of-a-string") }, sensitive: true };

  const { exposed, everything } = await adopt();

  t.deepEqual(exposed, [
    { address: "random_string.token.result", text: 'It holds the value of "/secret/app#token".' },
    {
      address: "random_bytes.seed.hex",
      text: "It is sensitive, and its type cannot be taken over. Replace it by hand, or encrypt the state.",
    },
    { address: "output.header", text: 'It holds the value of "/secret/app#token".' },
  ]);
  t.notRegex(everything, /canary/);
});

test("the report names the input that a supplied secret's type takes", async (t) => {
  const { secret, adopt } = newEstate();
  for (const key of ["value", "password", "token"])
    await secret(`vault_kv_secret_v2.${key}`, key, { [key]: "a supplied text" });

  const { notes } = await adopt();

  t.deepEqual(
    Object.values(notes)
      .join()
      .match(/data_\w+/g),
    ["data_value_wo", "data_value_wo", "data_json_wo"],
  );
});

test("a key pair is taken over only in a form that can be generated", async (t) => {
  const { keyPair, secret, adopt } = newEstate();
  const rsa = keyPair("tls_private_key.rsa", "rsa", { modulusLength: 2048 });
  const small = keyPair("tls_private_key.small", "rsa", { modulusLength: 1024 });
  const [curve, half] = ["curve", "half"].map((label) =>
    keyPair(`tls_private_key.${label}`, "ec", { namedCurve: "P-256" }),
  );
  await secret("vault_kv_secret_v2.rsa", "rsa", { sign: rsa.private_key_pem_pkcs8, verify: rsa.public_key_pem.trim() });
  await secret("vault_kv_secret_v2.small", "small", { private_key: small.private_key_pem });
  await secret("vault_kv_secret_v2.curve", "curve", { a: curve.private_key_pem, b: curve.public_key_pem });
  await secret("vault_kv_secret_v2.half", "half", { pem: half.private_key_pem });

  const { hcl, left, notes, removed } = await adopt();

  t.deepEqual(removed, ["tls_private_key.rsa", "vault_kv_secret_v2.rsa"]);
  t.regex(
    hcl,
    /"credhub_rsa" "rsa" \{\n.*\n keys = \{\n private_key = "sign"\n public_key = "verify"\n \}\n key_length = 2048/,
  );
  t.regex(notes["tls_private_key.rsa"], /another format, which starts "BEGIN RSA PRIVATE KEY"/);
  t.regex(left["tls_private_key.small"], /1024 bits/);
  t.regex(left["tls_private_key.curve"], /Only an RSA key pair/);
  t.regex(left["vault_kv_secret_v2.half"], /together with its public key/);
});

test("a certificate needs a stored CA that can sign, which may be a second copy", async (t) => {
  const { certificate, secret, adopt } = newEstate();
  const ca = await certificate("ca", { is_ca: true });
  const leaf = await certificate("leaf", { signer: ca });
  await secret("vault_kv_secret_v2.ca", "ca", { cert: ca.certificate, key: ca.private_key });
  await secret("vault_kv_secret_v2.leaf", "leaf", leaf.pair);
  const before = await adopt();
  await secret("vault_kv_secret_v2.signer", "signer", ca.pair);

  const { hcl, left, notes } = await adopt();

  t.regex(notes["tls_self_signed_cert.ca"], /same key. Its next version will have a new one/);
  t.is(before.configuration, "");
  t.regex(before.left["tls_locally_signed_cert.leaf"], /Its CA is in no secret that can sign/);
  t.deepEqual(left, {});
  t.regex(hcl, /ca = "\/secret\/signer"/);
  t.regex(hcl, /key = "cert"[^}]*data_value_wo = credhub_certificate.ca.certificate\n/);
  t.regex(hcl, /key = "key"[^}]*data_value_wo = ephemeral.credhub_certificate.ca.private_key\n/);
});

test("a chain, or a copy that differs in its last newline, keeps its certificate and the CA", async (t) => {
  for (const more of [(leaf, ca) => leaf + ca, (leaf) => leaf.trim()]) {
    const { certificate, secret, adopt } = newEstate();
    const ca = await certificate("ca", { is_ca: true });
    const leaf = await certificate("leaf", { signer: ca });
    await secret("vault_kv_secret_v2.ca", "ca", ca.pair);
    await secret("vault_kv_secret_v2.leaf", "leaf", leaf.pair);
    await secret("vault_kv_secret_v2.more", "more", { pem: more(leaf.certificate, ca.certificate) });

    const { configuration, left } = await adopt();

    t.is(configuration, "");
    t.regex(left["vault_kv_secret_v2.more"], /key "pem" is made from the cert_pem of tls_locally_signed_cert.leaf/);
  }
});

test("a lifetime is the certificate's own in whole days, and a certificate that is due stays", async (t) => {
  const { certificate, secret, adopt } = newEstate();
  const schedules = { hours: [36, 5], years: [87_660, 0], days: [2400, 240], due: [2400, 2400 - 1 / 60] };
  for (const [label, [hours, early_renewal_hours]] of Object.entries(schedules)) {
    const made = await certificate(label, { duration: hours / 24 }, { validity_period_hours: 1, early_renewal_hours });
    await secret(`vault_kv_secret_v2.${label}`, label, made.pair);
  }

  const { hcl, notes, left } = await adopt();

  t.regex(left["tls_self_signed_cert.due"], /due for renewal/);
  t.deepEqual(
    [...hcl.matchAll(/duration = (\d+)\n renew_before = "(.*)"\n self_sign = true/g)].map((found) =>
      found.slice(1).join(),
    ),
    ["2,5h", "3650,0h", "100,10d"],
  );
  t.deepEqual(
    Object.values(notes)
      .join()
      .match(/It lasts.*?d\./g),
    ["It lasts 36 hours. Its next version will last 2d.", "It lasts 87660 hours. Its next version will last 3650d."],
  );
});

test("a certificate of the real tls provider stays if a renewal would differ", async (t) => {
  const named = 'subject { common_name = "a" }';
  const cases = {
    sound: ['subject {\n common_name = "a"\n country = "DE"\n}\nuris = ["spiffe://a/b"]', undefined],
    nameless: ["", /no subject/],
    postal: ['subject {\n common_name = "a"\n postal_code = "1"\n}', /postal code/],
    country: ['subject { country = "Germany" }', /too long/],
    spaced: [`${named}\ndns_names = ["a b"]`, /no host name/],
    twice: [`${named}\ndns_names = ["a.example", "a.example"]`, /twice/],
    ocsp: [named, /extended usage/, '["ocsp_signing"]'],
    depth: [`${named}\nis_ca_certificate = true\nmax_path_length = 1`, /max_path_length/],
    always: [`${named}\nearly_renewal_hours = 48`, /on every run/],
    curve: [named, /none of the algorithms/, "[]", "P521"],
  };
  const blocks = Object.entries(cases).map(
    ([label, [body, , uses = "[]", curve = "P256"]]) => `
resource "tls_private_key" "${label}" {
  algorithm   = "ECDSA"
  ecdsa_curve = "${curve}"
}
resource "tls_self_signed_cert" "${label}" {
  private_key_pem       = tls_private_key.${label}.private_key_pem
  validity_period_hours = 48
  allowed_uses          = ${uses}
  ${body}
}`,
  );
  const ws = await workspaceWithPeers("terraform", {}, blocks.join(""), ["tls"], { requirements: "", launch: true });
  await ws.apply();
  const { set, adopt } = newEstate();
  for (const label of Object.keys(cases)) {
    const { cert_pem, private_key_pem } = ws.attributes(`tls_self_signed_cert.${label}`);
    await set(`/secret/tls/${label}`, "json", { certificate: cert_pem, private_key: private_key_pem });
  }

  const { left, removed, notes, hcl } = await adopt({ path: ["/secret/tls"] }, ws.state());

  t.regex(hcl, /alternative_names = \["spiffe:\/\/a\/b"\]/);
  t.regex(notes["tls_self_signed_cert.sound"], /in the order common_name, country.*key identifiers.*the key "ca"/);
  t.deepEqual(removed, ["tls_private_key.sound", "tls_self_signed_cert.sound"]);
  for (const [label, [, reason]] of Object.entries(cases).slice(1))
    t.regex(left[`tls_self_signed_cert.${label}`], reason);
});

test("the report names the places that hold the value of a generator that stays", async (t) => {
  const { password, secret, add, adopt } = newEstate();
  const value = password("random_password.db");
  await secret("vault_kv_secret_v2.app", "app", { db: value });
  add("aws_db_instance.db", { password: value }, marked("password"));

  const { exposed } = await adopt({ leave: ["random_password.db"] });

  t.deepEqual(exposed, [{ address: "aws_db_instance.db.password", text: 'It holds the value of "/secret/app#db".' }]);
});

test("an empty --store-under does not stand for the root of the store", async (t) => {
  const { password, adopt } = newEstate("credhub");
  password("random_password.db");

  await t.throwsAsync(adopt({ storeUnder: "" }), { message: /--store-under is empty/ });
  t.deepEqual((await adopt({ storeUnder: "/" })).created, ["/db"]);
});

test("a secret below --path that may not be read is named, since it may hold a generated value", async (t) => {
  const { password, set, store, adopt } = newEstate();
  const value = password("random_password.db");
  for (const name of ["closed", "closed.credhub-tf-next"]) await set(`/secret/team/${name}`, "password", value);
  await set("/secret/team/open", "password", "another value");
  const { read } = store;
  store.read = (name) => (name.includes("closed") ? Promise.reject(new StoreError("forbidden", "No.")) : read(name));

  const { unsearched } = await adopt({ path: ["/secret/team"], storeUnder: "/secret/new" });

  t.deepEqual(unsearched, ['"/secret/team/closed" may not be read by this identity. Grant read on it.']);
});
