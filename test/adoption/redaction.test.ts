import test from "ava";
import { StoreError } from "../../src/stores/errors.js";
import { holdsSecret } from "../support/leaks.js";
import { marked, newEstate } from "./estate.js";

/** The command can learn in each of these ways that a text is a secret. */
const sources = {
  "a generated password": ({ password }, text) => password("random_password.source", { result: text }),
  "a supplied value": ({ secret }, text) => secret("vault_kv_secret_v2.source", "source", { token: text }),
  "a write-only value": ({ secret }, text) =>
    secret("vault_kv_secret_v2.source", "source", { token: text }, { attributes: { data_json: null } }),
  "a value that was read, and is gone": ({ add }, text) =>
    add("data.vault_generic_secret.source", { path: "secret/gone", data_json: JSON.stringify({ password: text }) }),
  "another provider's sensitive attribute": ({ add }, text) =>
    add("aws_iam_access_key.source", { secret: text }, marked("secret")),
  "a member of a sensitive object": ({ add }, text) =>
    add("kubernetes_secret.source", { data: { token: text, region: "app" } }, marked("data")),
  "a sensitive output": ({ state }, text) => {
    state.outputs.token = { value: text, sensitive: true };
  },
};

const supplied = { token: "an unrelated value" };

/** From each of these places, a text would reach the HCL or the report. */
const places = {
  "a secret's name": ({ secret }, text) => secret("vault_kv_secret_v2.x", `app/${text}`, supplied),
  "the name of a missing secret": ({ add }, text) => add("vault_generic_secret.x", { path: `secret/a-${text}` }),
  "a name that is read": ({ secret }, text) => secret("data.vault_kv_secret_v2.x", text, supplied),
  "a label": ({ secret }, text) => secret(`vault_kv_secret_v2.${text}`, "x", supplied),
  "a key of for_each": ({ secret }, text) => secret("vault_kv_secret_v2.x", "x", supplied, { index_key: `k ${text}` }),
  "a module's key": ({ password }, text) => password(`module.m["${text}"].random_password.x`),
  "an owned key": ({ secret, password }, text) =>
    secret("vault_kv_secret_v2.x", "x", { [text]: password("random_password.x") }),
  "a key that is left over": ({ secret, password }, text) =>
    secret("vault_kv_secret_v2.x", "x", { [text]: true, password: password("random_password.x") }),
  "a user's name": ({ secret, password }, text) =>
    secret("vault_kv_secret_v2.x", "x", { username: text, password: password("random_password.x") }),
  "a value of metadata": ({ secret }, text) =>
    secret("vault_kv_secret_v2.x", "x", supplied, { metadata: { a: `is ${text}` } }),
  "a key of metadata": ({ secret }, text) =>
    secret("vault_kv_secret_v2.x", "x", supplied, { metadata: { [text]: "a" } }),
  "a subject": async ({ secret, certificate }, text) =>
    secret("vault_kv_secret_v2.x", "x", (await certificate("x", { organization: text })).pair),
  "an alternative name": async ({ secret, certificate }, text) =>
    secret("vault_kv_secret_v2.x", "x", (await certificate("x", { alternative_names: [`${text}.example`] })).pair),
  "a consumer's label": ({ add, password }, text) =>
    add(`postgresql_role.${text}`, { password: password("random_password.x") }),
  "the label of a block that holds a stored secret": ({ add, secret }, text) => {
    add(`random_string.${text}`, { result: supplied.token });
    return secret("vault_kv_secret_v2.x", "x", supplied);
  },
  "an output's name": ({ state, password }, text) => {
    state.outputs[text] = { value: password("random_password.x") };
  },
};

for (const [place, put] of Object.entries(places)) {
  test(`no secret is printed through ${place}`, async (t) => {
    for (const text of ["Canary7-of-a-secret", "Qz7wx"]) {
      async function printed(learn) {
        const estate = newEstate();
        await learn(estate, text);
        await put(estate, text);
        return (await estate.adopt({ storeUnder: "/secret/new" })).everything;
      }
      t.true((await printed(() => {})).includes(text), "the control");
      for (const [source, learn] of Object.entries(sources))
        t.false((await printed(learn)).includes(text), `${source}: ${text}`);
    }
  });
}

test("keepers, encoded secrets, earlier versions and sensitive arguments are not printed", async (t) => {
  const { password, secret, set, adopt } = newEstate();
  const value = password("random_password.db", { keepers: { "canary-as-a-key": "canary-of-a-keeper" } });
  await secret("vault_kv_secret_v2.db", "db", { password: value }, { metadata: { copy: btoa(value) } });
  await set("/secret/noted", "password", "canary-of-last-year");
  await secret("vault_kv_secret_v2.noted", "noted", supplied, { metadata: { previous: "canary-of-last-year" } });
  const metadata = { ticket: "canary-of-a-variable" };
  const attributes = { custom_metadata: [{ data: metadata }] };
  await secret("vault_kv_secret_v2.marked", "marked", supplied, { metadata, attributes, ...marked("custom_metadata") });

  const { everything, removed, notes } = await adopt();

  t.is(removed.length, 4);
  t.notRegex(everything, /canary/);
  t.false(holdsSecret(everything, value));
  t.regex(notes["vault_kv_secret_v2.noted"], /Its metadata holds the value of "\/secret\/noted#password"/);
});

test("metadata is not printed if the earlier values that it could hold may not be read", async (t) => {
  const { secret, set, store, adopt } = newEstate();
  await set("/secret/noted", "password", "canary-of-last-year");
  await secret("vault_kv_secret_v2.noted", "noted", supplied, { metadata: { previous: "canary-of-last-year" } });
  store.history = () => Promise.reject(new StoreError("forbidden", "No."));

  const { everything, removed, notes } = await adopt();

  t.deepEqual(removed, ["vault_kv_secret_v2.noted"]);
  t.notRegex(everything, /canary/);
  t.regex(notes["vault_kv_secret_v2.noted"], /Its metadata is not printed/);
});

test("a secret that spans the parts of a name is hidden whole, also in the store's error", async (t) => {
  const { secret, store, adopt } = newEstate();
  await secret("vault_kv_secret_v2.x", "first-half/second-half", { a: "first-half/second-half", b: "first-half" });

  const { everything, left } = await adopt();
  store.read = (name) => Promise.reject(new StoreError("unavailable", `No answer for "${name}".`));
  const { message } = await t.throwsAsync(adopt());

  t.regex(left["vault_kv_secret_v2.x"], /Its secret's name holds the value of "\[redacted\]#/);
  t.notRegex(everything + message, /half/);
});

test("a secret in an instance's key is not printed as part of a name that is taken", async (t) => {
  const { password, set, adopt } = newEstate();
  password("random_password.x", {}, { index_key: "canary!of?a:key" });
  await set("/secret/new/x/canary_of_a_key", "password", "another value");
  const printed = async () => (await adopt({ storeUnder: "/secret/new" })).everything;
  t.regex(await printed(), /cannot be stored as .*canary_of_a_key/);

  password("random_password.source", { result: "canary!of?a:key" });

  t.notRegex(await printed(), /canary/);
});

test("words that only say where a secret is used do not stop it, and --ignore names others", async (t) => {
  const { secret, adopt } = newEstate();
  const data = { dbname: "orders_service", tier: "prod", team: "checkout-team", token: "an unrelated value" };
  await secret("vault_kv_secret_v2.x", "prod/checkout-team/orders_service", data);

  const { left } = await adopt();

  t.regex(left["vault_kv_secret_v2.x"], /value of "\/secret\/prod\/\[redacted\]\/orders_service#team".*--ignore/);
  for (const entry of ["#team", "/secret/prod/checkout-team/orders_service#team"])
    t.deepEqual((await adopt({ ignore: [entry] })).removed, ["vault_kv_secret_v2.x"]);
});
