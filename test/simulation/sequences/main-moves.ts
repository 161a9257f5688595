const [a, b] = ["/secret/a", "/secret/b"];
const taint = { do: "taint", on: 0 };
const rename = { do: "rename", on: 0, name: b };
const remove = { edits: [{ do: "remove", on: 0 }] };
const staged = { staging: "promoted" };
const overwritesFirst = { first: true, on_exists: "overwrite", on_destroy: "delete" };

/**
 * Every store call of these moves is made to fail in turn. Each move starts from one resource with two versions.
 * `resource` adds arguments to that resource, and the rounds in `before` are played ahead of the move.
 */
export const mainMoves = {
  create: { edits: [{ do: "add", resource: { kind: "password", name: b, owner: "web" } }] },
  edit: { edits: [{ do: "edit", on: 0, change: { edition: 2, owner: "db" } }] },
  "metadata edit": { edits: [{ do: "edit", on: 0, change: { owner: "db" } }] },
  replace: { options: { replace: 0 } },
  taint: { edits: [taint] },
  "replace under create_before_destroy": { resource: overwritesFirst, options: { replace: 0 } },
  rename: { edits: [rename] },
  "rename under create_before_destroy": { resource: { first: true }, edits: [rename] },
  "tainted rename": { edits: [taint, rename] },
  "import block": { edits: [{ do: "import", resource: { kind: "password", name: b } }] },
  removal: remove,
  destroy: { options: { destroy: true } },
  "adoption after a removal": { before: [remove], edits: [{ do: "addAgain", on_exists: "adopt" }] },
  "staged edit": { resource: staged, edits: [{ do: "edit", on: 0, change: { edition: 2 } }] },
  "staged removal": { resource: staged, ...remove },
  "end of staging": { resource: staged, edits: [{ do: "edit", on: 0, change: { staging: undefined } }] },
  "second removal": { before: [remove, { edits: [{ do: "addAgain", on_exists: "fail" }] }], ...remove },
};

export const startOf = (kind, { resource, before = [] }) => [
  { edits: [{ do: "add", resource: { kind, name: a, owner: "web", ...resource } }] },
  { edits: [{ do: "edit", on: 0, change: { edition: 1 } }] },
  ...before,
];
