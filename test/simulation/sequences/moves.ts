import fc from "fast-check";

// A move is plain data, so that a failing sequence can be pasted into a test. `on` picks one of the resources.

export const weighted = (...choices) => fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
export const oneOf = fc.constantFrom;

/** The key is present in one draw out of `odds`. */
export const sometimes = (odds, key, arbitrary = fc.constant(true)) =>
  weighted([odds - 1, fc.constant({})], [1, arbitrary.map((value) => ({ [key]: value }))]);
export const merged = (...parts) => fc.tuple(...parts).map((objects) => Object.assign({}, ...objects));
export const fields = (shape) => fc.record(shape, { noNullPrototype: true });
export const move = (name, shape = {}, ...parts) => merged(fields({ do: fc.constant(name), ...shape }), ...parts);

// There are few names, so that resources meet. The two rare ones are other spellings of a name. CredHub takes both for
// that name, and Vault only the first.
export const names = ["/secret/a", "/secret/b", "/secret/c"];
const name = weighted([12, oneOf(...names)], [1, oneOf("secret/a", "/secret/B")]);
const on = fc.nat(5);
const onExists = oneOf("fail", "adopt", "overwrite");
const onDestroy = oneOf("delete", "trash", "retain");
const providerDefault = oneOf(undefined, "trash", "trash", "delete", "retain");

const staging = oneOf("promoted", "promoted", "unpromoted");

const resource = merged(
  fields({ kind: oneOf("password", "password", "value", "json"), name }),
  sometimes(3, "on_exists", onExists),
  sometimes(3, "on_destroy", onDestroy),
  sometimes(5, "first"),
  sometimes(6, "owner", fc.constant("web")),
  sometimes(30, "isNameLate"),
  sometimes(5, "staging", staging),
);

const change = fc.oneof(
  fields({ edition: fc.nat(3) }),
  fields({ trigger: oneOf("one", "two") }),
  fields({ owner: oneOf("web", "db", undefined) }),
  fields({ on_exists: onExists }),
  fields({ on_destroy: fc.option(onDestroy, { nil: undefined }) }),
  fields({ on_drift: oneOf("adopt", "repair") }),
  fields({ first: fc.boolean() }),
  fields({ ignoresAll: fc.boolean() }),
  fields({ staging: fc.option(staging, { freq: 2, nil: undefined }) }),
);

export const fault = fields({
  at: weighted([3, oneOf(1, 2, 3, 4, 5)], [1, fc.integer({ min: 6, max: 20 })]),
  when: oneOf("before", "after"),
  kind: oneOf("error", "outage", "interrupt"),
});

const byHand = weighted(
  [4, move("write", { name }, sometimes(6, "kind", oneOf("password", "value", "json")))],
  [1, move("delete", { name })],
  [1, move("softDelete", { name })],
  [3, move("rotate", { on }, sometimes(3, "staged"), sometimes(3, "fault", fault))],
  [2, move("rollBack", { on }, sometimes(3, "staged"), sometimes(3, "fault", fault))],
  [3, move("restore", { on }, sometimes(3, "overwrite"), sometimes(3, "fault", fault))],
);

/** Between a plan and its apply, someone mostly writes to a secret that the state holds. */
const meanwhile = weighted([2, move("writeToHeld", { on })], [1, byHand]);

const edit = weighted(
  [5, move("add", { resource }, sometimes(2, "prefersFreeName"))],
  [4, move("edit", { on, change })],
  [5, move("rename", { on, name }, sometimes(12, "isNameLate"))],
  [1, move("retype", { on })],
  [2, move("relabel", { on, moved: fc.boolean() })],
  [4, move("remove", { on })],
  [1, move("toReader", { on, kind: oneOf("data", "data", "ephemeral") }, sometimes(3, "allow_missing"))],
  [1, move("dropReaders")],
  [2, move("import", { resource, byCommand: fc.boolean() })],
  [3, move("taint", { on })],
  [1, move("stateRm", { on })],
  [1, move("setDefault", { providerDefault })],
  [3, byHand],
  [1, move("writeToHeld", { on })],
);

/** A comeback removes a resource, and then adds it again or acts by hand. That is when the trash matters. */
const comeback = fc
  .tuple(on, oneOf("adopt", "adopt", "fail", "overwrite"), fc.option(byHand, { freq: 2, nil: undefined }))
  .map(([index, on_exists, between]) => [
    { edits: [{ do: "remove", on: index }], run: { do: "apply" } },
    { edits: between ? [between] : [{ do: "addAgain", on_exists }], run: { do: "apply" } },
  ]);

const planOptions = merged(
  sometimes(3, "replace", on),
  sometimes(7, "destroy"),
  sometimes(12, "noRefresh"),
  sometimes(15, "target", on),
);

const run = weighted(
  [
    12,
    move(
      "apply",
      {},
      planOptions,
      sometimes(3, "fault", fault),
      sometimes(4, "meanwhile", meanwhile),
      sometimes(25, "planFault", fault),
    ),
  ],
  [2, move("savePlan", {}, planOptions)],
  [2, move("applySaved", {}, sometimes(5, "fault", fault))],
);

/** A round is some edits and then a run, in one of two projects. */
const round = fields({ project: oneOf(0, 0, 0, 0, 1), edits: fc.array(edit, { minLength: 1, maxLength: 2 }), run });

/** A plan is saved, and is applied only after the other project and a person have acted. */
const lateApply = fc.tuple(round, planOptions, round, meanwhile).map(([{ edits }, options, other, byHand]) => [
  { edits, run: { do: "savePlan", ...options } },
  { ...other, project: 1 },
  { edits: [byHand], run: { do: "applySaved" } },
]);

/** Every sequence starts from one applied resource. */
export const sequence = fields({
  seed: fc.nat(1000),
  parallelism: oneOf(1, 10),
  providerDefault,
  resource,
  rounds: fc
    .array(weighted([13, fc.tuple(round)], [2, comeback], [1, lateApply]), { minLength: 1, maxLength: 3, size: "max" })
    .map((groups) => groups.flat()),
});
