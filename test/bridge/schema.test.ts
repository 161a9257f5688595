import { decode, ExtData, encode } from "@msgpack/msgpack";
import test from "ava";
import fc from "fast-check";
import { wire } from "../../src/bridge/messages.js";
import { only } from "../../src/bridge/relay.js";
import { surveySchema } from "../../src/bridge/schema.js";
import { bridgeService, callPaths } from "../../src/bridge/service.js";
import { decodeValue, encodeValue } from "../../src/bridge/values.js";
import { pack, schemaResponse, typeName } from "./scripted-provider.js";

const secret = { sensitive: true };
const survey = (protocol, members, wanted = []) =>
  surveySchema(protocol, wire.SchemaResponse.decode(schemaResponse(protocol, members)), wanted);

/** The provider answers with `replies`, and the result has what each side then received. */
async function relayed(protocol, members, name, request, ...replies) {
  const service = bridgeService(protocol, { addresses: [], resources: survey(protocol, members).resources });
  const received = { provider: [], host: [] };
  const answer = service[callPaths(protocol)[name]](request, async function* (_, bytes) {
    received.provider.push(Buffer.from(bytes));
    yield* replies;
  });
  for await (const reply of answer) received.host.push(Buffer.from(reply));
  return received;
}

test("each sensitive argument gets a twin, or a reason why it cannot", (t) => {
  const members = {
    id: { ...secret, computed: true, optional: true },
    top: secret,
    asked: {},
    ordinary: {},
    result: { ...secret, computed: true },
    own: secret,
    own_wo: { ...secret, writeOnly: true },
    taken: secret,
    taken_wo_version: {},
    list: { block: "list", members: { deep: { block: "single", members: { key: secret } } } },
    set: { block: "set", members: { deep: { block: "list", members: { key: secret } } } },
    untyped: { block: "list", members: { key: secret, any: { type: "dynamic" } } },
    nested: { nested: "map", members: { key: secret } },
    filled: { nested: "single", computed: true, optional: true, members: { key: secret } },
    whole: { nested: "single", ...secret, members: { key: {} } },
    whole_set: { nested: "set", ...secret, members: { key: {} } },
  };
  const outcomes = [...survey(6, members, ["demo_thing.asked"]).outcomes];
  t.deepEqual(Object.fromEntries(outcomes.map(([name, outcome]) => [name.slice(11), outcome.obstacle ?? outcome])), {
    asked: "added",
    "filled.key": "inside a computed attribute",
    id: "the resource's id",
    "list.deep.key": "added",
    "nested.key": "added",
    own: "own",
    "set.deep.key": "inside a set",
    taken: "the provider uses the twin's name",
    top: "added",
    "untyped.key": "inside blocks of no fixed type",
    whole: "added",
    whole_set: "holds a set of objects",
  });
  t.is(
    JSON.stringify(survey(6, members)),
    JSON.stringify(survey(6, Object.fromEntries(Object.entries(members).reverse()))),
  );
});

for (const protocol of [5, 6]) {
  test(`protocol ${protocol}: the twin is write-only, and a required argument becomes optional`, async (t) => {
    const members = { key: { ...secret, required: true } };
    const { host } = await relayed(protocol, members, "schema", new Uint8Array(), schemaResponse(protocol, members));
    const { block } = wire.Schema.decode(wire.SchemaResponse.decode(host[0]).resourceSchemas[0].schema);
    t.deepEqual(
      block.attributes
        .map((bytes) => wire[`Attribute${protocol}`].decode(bytes))
        .map(({ name, type, required, optional, writeOnly }) => [
          name,
          String(Buffer.from(type)),
          required,
          optional,
          writeOnly,
        ]),
      [
        ["key", '"string"', false, true, false],
        ["key_wo", '"string"', false, true, true],
        ["key_wo_version", '"number"', false, true, false],
      ],
    );
  });
}

test("a rewritten message keeps the fields that the bridge does not know", async (t) => {
  const future = Buffer.from([0xfa, 0x07, 3, 1, 2, 3]);
  const plain = { key: "a" };
  const request = wire.ReadRequest.encode({ typeName, state: pack({ ...plain, key_wo: null, key_wo_version: null }) });
  const response = wire.ReadResponse.encode({ state: pack(plain) });
  const [asked, answered] = [request, response].map((writer) => Buffer.concat([writer.finish(), future]));
  const { provider, host } = await relayed(5, { key: secret }, "read", asked, answered);
  t.deepEqual([provider[0].includes(future), host[0].includes(future)], [true, true]);
});

test("a listed resource gains its twins, as null", async (t) => {
  const event = wire.ListEvent.encode({ resource: pack({ key: "a" }) }).finish();
  const { host } = await relayed(
    6,
    { key: secret },
    "list",
    wire.TypedRequest.encode({ typeName }).finish(),
    event,
    event,
  );
  t.deepEqual(
    host.map((bytes) => decode(wire.ListEvent.decode(bytes).resource.msgpack)),
    Array(2).fill({ key: "a", key_wo: null, key_wo_version: null }),
  );
});

test("a value that a provider prints is redacted, even across two messages", async (t) => {
  const service = bridgeService(6, { resources: survey(6, { key: secret }).resources });
  const { validate, stdio } = callPaths(6);
  const config = wire.ValidateRequest.encode({
    config: pack({ key: null, key_wo: "printed-canary", key_wo_version: 1 }),
  });
  await only(service[validate](Buffer.concat([wire.TypedRequest.encode({ typeName }).finish(), config.finish()])));
  const printed = service[stdio](new Uint8Array(), async function* () {
    for (const text of ["got printed-", "canary\n"])
      yield wire.StdioData.encode({ channel: 1, data: Buffer.from(text) }).finish();
  });
  t.is(String(Buffer.from(wire.StdioData.decode(await only(printed)).data)), "got [redacted]\n");
});

test("any value passes with its numbers, unknowns and texts unchanged", (t) => {
  const extension = fc
    .tuple(fc.constantFrom(0, 12), fc.uint8Array({ maxLength: 300, size: "max" }))
    .map(([type, data]) => new ExtData(type, data));
  const values = [
    fc.double(),
    fc.integer(),
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    fc.boolean(),
    fc.constant(null),
    fc.uint8Array(),
    fc.string({ unit: "grapheme", maxLength: 300, size: "max" }),
    extension,
  ];
  const options = { useBigInt64: true };
  const plain = (bytes) => Buffer.from(encode(decode(bytes, options), options));
  fc.assert(
    fc.property(fc.anything({ values, key: fc.stringMatching(/^[a-z]+$/), maxKeys: 20, maxDepth: 2 }), (value) => {
      const bytes = encode(value, options);
      t.true(plain(encodeValue(decodeValue(bytes))).equals(plain(bytes)));
    }),
    { seed: 1, numRuns: 200 },
  );
  const awkward = new Map([["__proto__", `\ufeff${"x".repeat(70_000)}`]]);
  t.deepEqual(decodeValue(encodeValue(awkward)), awkward);
  t.throws(() => decodeValue(encode("cut short").subarray(0, 4)), { message: /cut short/ });
});
