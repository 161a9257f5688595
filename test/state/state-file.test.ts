import test from "ava";
import { withNextSerial } from "../../src/state/state-file.js";

test("only the state's own serial is raised, wherever it stands among the members", (t) => {
  for (const value of [{ serial: 7 }, [{ serial: 2026 }], { 'a"serial': 7 }, '}"serial": 7', "serial", "é\\"]) {
    const rest = { lineage: "one", outputs: { zone: { value } }, version: 4 };
    for (const layout of [(serial) => ({ serial, ...rest }), (serial) => ({ ...rest, serial })]) {
      for (const indent of [0, 2]) {
        const text = (serial) => JSON.stringify(layout(serial), null, indent);
        t.is(String(withNextSerial(Buffer.from(text(9)))), text(10));
      }
    }
  }
});

test("a serial is raised also with space before its colon", (t) => {
  const text = (serial) => `{ "version" : 4, "serial" : ${serial}, "lineage" : "one" }`;

  t.is(String(withNextSerial(Buffer.from(text(9)))), text(10));
});
