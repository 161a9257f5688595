import test from "ava";
import fc from "fast-check";
import { DiagnosticError } from "../../src/framework/diagnostics.js";
import { decodeJson } from "../../src/framework/json-codec.js";
import { decodeMsgpack, encodeMsgpack } from "../../src/framework/msgpack.js";
import { Decimal, Dynamic, mapValues, numberFromText, unknown } from "../../src/framework/values.js";

const seeded = { seed: 6010, numRuns: 500 };
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const bin = (text) => `c4${text.length.toString(16).padStart(2, "0")}${Buffer.from(text).toString("hex")}`;

const vectors = [
  ["null", "string", null, "c0"],
  ["unknown", "bool", unknown, "d40000"],
  ["string", "string", "é", "a2c3a9"],
  ["integer", "number", 5432, "cd1538"],
  ["fraction", "number", 0.1, "a3302e31"],
  ["big number", "number", new Decimal("9007199254740993"), `b0${Buffer.from("9007199254740993").toString("hex")}`],
  ["list with an unknown", ["list", "bool"], [true, unknown], "92c3d40000"],
  ["object", ["object", { a: "number", b: "string" }], { a: 1, b: null }, "82a16101a162c0"],
  ["dynamic", "dynamic", new Dynamic("bool", true), `92${bin('"bool"')}c3`],
];

for (const [name, type, value, bytes] of vectors) {
  test(`MessagePack vector: ${name}`, (t) => {
    t.deepEqual(decodeMsgpack(type, hex(bytes)), value);
    t.is(Buffer.from(encodeMsgpack(type, value)).toString("hex"), bytes);
  });
}

test("a refined unknown is unknown", (t) => {
  t.is(decodeMsgpack("string", hex("c7 03 0c 8101c2")), unknown);
});

test("64-bit integers and large floats keep every digit", (t) => {
  t.deepEqual(decodeMsgpack("number", hex("cf 0020000000000001")), new Decimal("9007199254740993"));
  t.deepEqual(decodeMsgpack("number", hex("cb 4450000000000000")), new Decimal("1180591620717411303424"));
});

test("a wrong type is reported at its path, without the value", (t) => {
  const type = ["object", { a: ["map", ["list", "number"]] }];
  const error = t.throws(() => decodeJson(type, Buffer.from('{"a":{"k":[1,"canary"]}}')), {
    instanceOf: DiagnosticError,
  });
  t.deepEqual(error.path, ["a", { key: "k" }, 1]);
  t.false(error.detail.includes("canary"));
});

test("stored state may lack attributes, or have retired ones", (t) => {
  t.deepEqual(decodeJson(["object", { a: "bool", b: "bool" }], Buffer.from('{"a":true,"old":1}')), {
    a: true,
    b: null,
  });
});

const key = fc.oneof(
  fc.string(),
  fc.constantFrom("__proto__", "__proto__.", "__", "constructor", "10", "9", "isLosslessNumber"),
);
const entries = (item) => fc.array(fc.tuple(key, item), { maxLength: 3 }).map(Object.fromEntries);
const { anyType } = fc.letrec((tie) => ({
  anyType: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("string", "number", "bool", "dynamic"),
    fc.tuple(fc.constantFrom("list", "set", "map"), tie("anyType")),
    fc.tuple(fc.constant("object"), entries(tie("anyType"))),
    fc.tuple(fc.constant("tuple"), fc.array(tie("anyType"), { maxLength: 3 })),
  ),
}));

function present(type, absent) {
  const inner = (itemType) => valueOfType(itemType, absent);
  if (type === "string") return fc.oneof(fc.string({ unit: "binary" }), fc.constant(`\uFEFF${"long".repeat(100)}`));
  if (type === "bool") return fc.boolean();
  if (type === "number") {
    const double = fc.double({ noNaN: true, noDefaultInfinity: true }).map(String);
    return fc.oneof(fc.bigInt().map(String), fc.maxSafeInteger().map(String), double).map(numberFromText);
  }
  if (type === "dynamic") {
    return fc
      .constantFrom("string", "number", ["list", "bool"])
      .chain((own) => inner(own).map((value) => new Dynamic(own, value)));
  }
  if (type[0] === "map") return entries(inner(type[1]));
  if (type[0] === "tuple") return fc.tuple(...type[1].map(inner));
  if (type[0] !== "object") return fc.array(inner(type[1]), { maxLength: 3 });
  return fc
    .tuple(...Object.entries(type[1]).map(([name, own]) => inner(own).map((value) => [name, value])))
    .map(Object.fromEntries);
}

const valueOfType = (type, absent) =>
  fc.oneof({ weight: 1, arbitrary: absent }, { weight: 5, arbitrary: present(type, absent) });
const typed = (absent) => anyType.chain((type) => fc.tuple(fc.constant(type), valueOfType(type, absent)));

function jsonText(value) {
  if (value instanceof Decimal) return value.text;
  if (value instanceof Dynamic) return `{"type":${JSON.stringify(value.type)},"value":${jsonText(value.value)}}`;
  if (Array.isArray(value)) return `[${value.map(jsonText)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.values(mapValues(value, (item, name) => `${JSON.stringify(name)}:${jsonText(item)}`))}}`;
}

test("any value survives MessagePack", (t) => {
  const property = fc.property(typed(fc.constantFrom(null, unknown)), ([type, value]) => {
    t.deepEqual(decodeMsgpack(type, encodeMsgpack(type, value)), value);
  });
  fc.assert(property, seeded);
});

test("any known value is read from its JSON form", (t) => {
  const property = fc.property(typed(fc.constant(null)), ([type, value]) => {
    t.deepEqual(decodeJson(type, Buffer.from(jsonText(value))), value);
  });
  fc.assert(property, seeded);
});

test("arbitrary bytes give a value or a diagnostic", (t) => {
  let refused = 0;
  const property = fc.property(
    anyType,
    fc.uint8Array(),
    fc.constantFrom(decodeMsgpack, decodeJson),
    (type, bytes, decode) => {
      try {
        decode(type, bytes);
      } catch (error) {
        if (!(error instanceof DiagnosticError)) throw error;
        refused++;
      }
    },
  );
  fc.assert(property, seeded);
  t.true(refused > 100);
});
