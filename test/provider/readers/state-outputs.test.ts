import test from "ava";
import { stateOutputsDataSource, stateOutputsEphemeralResource } from "../../../src/provider/readers/state-outputs.js";
import { createConnection } from "../../../src/provider/session.js";
import { versionFingerprint } from "../../../src/secrets/fingerprint.js";
import { Environment } from "../../../src/stores/setting-sources.js";
import { withStore } from "../../../src/stores/with-store.js";
import { otherState } from "../../support/other-state.js";
import { stateServer } from "../../support/state-server.js";
import { devServer } from "../../support/stores.js";

const outputs = {
  zones: { type: ["set", "string"], value: ["a", "b"] },
  password: { type: "string", value: "canary", sensitive: true },
};

async function reading(t) {
  const backend = await devServer(t);
  const other = await otherState(backend, outputs);
  const defaults = { address: other.path, workspace: null, key_name: other.keyName, transit_key: null, serial: null };
  const read = (reader, config = {}) =>
    withStore(
      (store) => reader.read({ ...defaults, ...config }, { connection: createConnection(store, versionFingerprint) }),
      new Environment(backend.environment),
    );
  return { ...other, backend, read, failure: async (...args) => (await t.throwsAsync(read(...args))).detail };
}

function setVariables(t, variables) {
  Object.assign(process.env, variables);
  t.teardown(() => {
    for (const name of Object.keys(variables)) delete process.env[name];
  });
}

test.serial("outputs keep their types, and only the ephemeral resource has the sensitive ones", async (t) => {
  const { read, failure } = await reading(t);

  t.like(await read(stateOutputsDataSource), { sensitive_names: ["password"], serial: 7, lineage: "other" });
  t.deepEqual((await read(stateOutputsDataSource)).outputs.type, ["object", { zones: ["set", "string"] }]);
  const delivered = await read(stateOutputsEphemeralResource, { serial: 7 });
  t.deepEqual(delivered.outputs.value, { zones: ["a", "b"], password: "canary" });
  t.regex(await failure(stateOutputsEphemeralResource, { serial: 6 }), /Its serial is 7, and the plan saw 6/);
});

test.serial("a state that cannot be read is an error, never empty outputs", async (t) => {
  const { path, failure } = await reading(t);

  t.regex(await failure(stateOutputsDataSource, { address: `${path}.missing` }), /There is no state there/);
  t.regex(await failure(stateOutputsDataSource, { key_name: null }), /Set key_name or transit_key/);
  t.regex(await failure(stateOutputsDataSource, { key_name: "/another" }), /The file says that its key is/);
  t.regex(await failure(stateOutputsDataSource, { workspace: "prod" }), /Only s3:\/\/ and postgres:\/\//);
  t.regex(await failure(stateOutputsDataSource, { address: "gs://bucket/state" }), /scheme "gs"/);
});

test.serial("the other server and the key get the STATE_ credentials, not the reader's own", async (t) => {
  const { bytes, read, failure, backend } = await reading(t);
  const server = await stateServer(t);
  server.states.set("/other", bytes);
  const config = { address: `${server.url}/other` };

  setVariables(t, server.environment);
  t.regex(await failure(stateOutputsDataSource, config), /HTTP 401.*Check STATE_TF_HTTP_USERNAME/);
  setVariables(t, { STATE_TF_HTTP_USERNAME: "team", STATE_TF_HTTP_PASSWORD: "team-password" });
  t.is((await read(stateOutputsDataSource, config)).serial, 7);
  setVariables(t, { ...backend.environment, STATE_CREDHUB_CLIENT: "state", STATE_CREDHUB_SECRET: "wrong" });
  t.regex(await failure(stateOutputsDataSource, config), /STATE_CREDHUB_/);
});

test("an address with a password or a token is refused, because it would be saved", (t) => {
  const { check } = stateOutputsDataSource.schema.address.spec;

  for (const address of [
    "postgres://u:p/w@db/x",
    "postgres://db/x?password=p",
    "https://host/state?token=t",
    "https://token@host/state",
    " HTTP://token@host/state",
    "https://u:p@host/state",
    "s3://k:s@b/x",
  ])
    t.regex(check(address), /would be saved in state/);
  for (const address of [
    "postgres://u@db:5432/x?sslmode=verify-full",
    "s3://b/env:/a@b/x?region=r",
    "../x.tfstate",
    "https://host/state",
    "postgres://u@db:5432/x#prod",
    "a@b",
  ])
    t.is(check(address), undefined);
});
