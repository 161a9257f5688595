import { ref } from "../host/configuration.js";

const thing = (story) => `recorder_thing.${story}`;
const first = { create_before_destroy: true };

/**
 * A key is a block's label. Each block is a story of its own, unless it names a story to share. Sharing one makes the
 * order of the blocks' calls part of the comparison.
 */
function blocks(bodies) {
  return Object.fromEntries(
    Object.entries(bodies).map(([key, body]) => {
      const [label, kind] = key.split(".").reverse();
      return [kind ? `${kind}.${thing(label)}` : thing(label), { story: label, ...body }];
    }),
  );
}

const created = {
  unchanged: { secret: "s" },
  edited: { size: "1" },
  renamed: { name: "old" },
  replaced: {},
  tainted: { name: "old" },
  renamed_first: { name: "old", lifecycle: first },
  replaced_first: { lifecycle: first },
  tainted_first: { name: "old", lifecycle: first },
  ignoring: { name: "old", size: "1", secret: "s", lifecycle: { ignore_changes: ["size", "secret"] } },
  ignoring_all: { size: "1", secret: "s", lifecycle: { ignore_changes: "all" } },
  ignoring_renamed: { name: "old", size: "1", lifecycle: { ignore_changes: ["size"] } },
  vanished: {},
  update_throws: { size: "1" },
  delete_throws: { name: "old" },
  create_throws: { name: "old" },
  create_errs: { name: "old" },
  first_create_throws: { name: "old", lifecycle: first },
  first_create_errs: { name: "old", lifecycle: first },
  first_replan_throws: { name: "old", lifecycle: first },
  first_delete_throws: { name: "old", lifecycle: first },
  upstream: { story: "chain", name: "old" },
  downstream: { story: "chain", name: ref(thing("upstream"), "id") },
  "ephemeral.opened": { name: ref(thing("upstream"), "id") },
  consumer: { size: "1", secret: ref(`ephemeral.${thing("opened")}`, "id") },
  source: { story: "reading", name: "old" },
  "data.reader": { story: "reading", name: ref(thing("source"), "id") },
};
const leaving = { orphan: {}, orphan_gone: {}, orphan_errs: {}, to_data: {}, old_label: { story: "moved" } };

const edited = {
  ...Object.fromEntries(
    Object.entries(created).map(([key, body]) => [
      key,
      { ...body, ...(body.name === "old" && { name: "new" }), ...(body.size && { size: "2" }) },
    ]),
  ),
  ignoring: { ...created.ignoring, size: "2", shade: "red" },
  new_label: { story: "moved" },
  "data.to_data": { story: "from_resource" },
  import_block: { size: "1" },
  import_command: { size: "1" },
};
const second = {
  ...blocks(edited),
  moved: { [thing("old_label")]: thing("new_label") },
  import: { [thing("import_block")]: "import_block" },
};

const few = (name) => blocks({ cut: { name }, cut_first: { name: "old", lifecycle: first } });
const fewRenamed = blocks({ cut: { name: "new" }, cut_first: { name: "new", lifecycle: first } });

/** An ephemeral resource, and a resource that consumes it in a story of its own. */
const delivery = (story, more = {}) =>
  blocks({
    [`ephemeral.${story}`]: {},
    [`${story}_consumer`]: { secret: ref(`ephemeral.${thing(story)}`, "id"), ...more },
  });
const deliveries = {
  ...delivery("taken"),
  ...delivery("refused", { size: "2" }),
  ...delivery("skipped", { depends_on: [thing("refused_consumer")] }),
};

/**
 * The commands run in order, and one without a configuration keeps the last. `inAnyOrder` matches the traces in which
 * a deposed object races another object of its resource, and the destroy plans of two resources. `closes` says of each
 * ephemeral resource that the apply opens whether it is closed too.
 */
export const script = [
  { title: "create", configuration: blocks({ ...created, ...leaving }), apply: {} },
  { title: "taint", taint: thing("tainted") },
  { title: "taint under create_before_destroy", taint: thing("tainted_first") },
  { title: "import command", configuration: blocks(edited), import: [thing("import_command"), "import_command"] },
  {
    title: "every kind of change",
    configuration: second,
    apply: { replace: [thing("replaced"), thing("replaced_first")] },
    mishaps: {
      "vanished refresh": "gone",
      "orphan_gone refresh": "gone",
      "orphan_errs delete": "errs",
      "update_throws update": "throws",
      "delete_throws delete": "throws",
      "create_throws create": "throws",
      "create_errs create": "errs",
      "first_create_throws create": "throws",
      "first_create_errs create": "errs",
      "first_replan_throws in process 2 planCreate": "throws",
      "first_delete_throws delete": "throws",
    },
  },
  { title: "a plan without refresh after the failures", plan: { refresh: false }, inAnyOrder: /^first_.* 1$/ },
  { title: "the run after the failures", apply: {}, inAnyOrder: /^first_.* 1$|^first_create_errs/ },
  { title: "no change", apply: {} },
  {
    title: "refresh only",
    // OpenTofu 1.11 fails a refresh-only run that reaches an ephemeral resource.
    apply: { refreshOnly: true, target: [thing("edited"), thing("vanished")] },
    mishaps: { "vanished refresh": "gone" },
  },
  {
    title: "a replacement's second plan fails",
    plan: { replace: [thing("replaced")], target: [thing("replaced")] },
    mishaps: { "replaced planCreate": "throws" },
  },
  { title: "a destroy whose normal walk fails", plan: { destroy: true }, mishaps: { "edited planUpdate": "throws" } },
  { title: "destroy", apply: { destroy: true }, inAnyOrder: /^chain.* 2$/ },
  { title: "create again", configuration: few("old"), apply: {} },
  { title: "Ctrl-C after the delete", configuration: few("new"), apply: {}, mishaps: { "cut delete": "interrupts" } },
  { title: "the run after it", apply: {} },
  {
    title: "Ctrl-C after the create",
    configuration: fewRenamed,
    apply: {},
    mishaps: { "cut_first create": "interrupts" },
  },
  { title: "the run that finds a deposed object", apply: {}, inAnyOrder: /^cut_first.* 1$/ },
  {
    title: "Ctrl-C in a consumer",
    configuration: { ...fewRenamed, ...delivery("refused") },
    apply: {},
    mishaps: { "refused_consumer create": "interrupts" },
    closes: { refused: false },
  },
  {
    title: "one consumer succeeds, one fails and one is skipped",
    configuration: deliveries,
    apply: {},
    mishaps: { "refused_consumer update": "errs" },
    closes: { taken: true, refused: false, skipped: false },
  },
];
