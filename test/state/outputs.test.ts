import test from "ava";
import { stateOutputsDataSource } from "../../src/provider/readers/state-outputs.js";
import { outputsIn } from "../../src/state/outputs.js";

test("outputs are found before or after the resources, and may themselves hold that word", (t) => {
  for (const value of ["plain", { resources: [1] }, { 'a"resources': 1 }]) {
    const outputs = { it: { value, sensitive: true } };
    for (const state of [{ outputs, resources: [{}] }, { resources: [{}], outputs }, { outputs }])
      t.deepEqual(outputsIn(Buffer.from(JSON.stringify(state))), outputs);
  }
});

test("the resources are not parsed for a state's outputs", (t) => {
  const state = Buffer.from('{"outputs": {"it": {"value": 1}}, "resources": [not read');

  t.deepEqual(outputsIn(state), { it: { value: 1, sensitive: false } });
});

test("an address that would put a password or a token in state is refused", (t) => {
  const { check } = stateOutputsDataSource.schema.address.spec;
  for (const address of [
    "https://token@state.test/app",
    " HTTP://token@state.test/app",
    "https://user:password@state.test/app",
    "https://state.test/app?token=x",
    "postgres://user:pass/word@db/app",
    "postgres://db/app?password=x",
  ])
    t.regex(check(address) ?? "", /would be saved in state/, address);
  for (const address of ["https://state.test/app", "postgres://user@db:5432/app#prod", "s3://b/a@b?region=x", "a@b"])
    t.is(check(address), undefined, address);
});
