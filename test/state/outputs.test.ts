import test from "ava";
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
