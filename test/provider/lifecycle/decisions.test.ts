// Each row changes a few facts of an ordinary case. decide-removal.test.ts has the removals and replacements.
import test from "ava";
import { decideCreation } from "../../../src/provider/lifecycle/decide-creation.js";
import { decideClash, decideDestroyPlan } from "../../../src/provider/lifecycle/decide-removal.js";
import { decideUpdate } from "../../../src/provider/lifecycle/decide-update.js";
import { decideLogins } from "../../../src/provider/lifecycle/logins.js";
import { decideMove } from "../../../src/provider/moves/decide.js";

/** Writes a decision as one line: what it does, why, and its notices. */
const brief = (decision) =>
  [decision?.do, decision?.how, decision?.because?.is ?? decision?.because, decision?.resends && "resends"]
    .concat(decision?.notices?.map(({ is }) => `+${is}`))
    .filter(Boolean)
    .join(" ");

function table(title, decide, rows) {
  test(title, (t) => {
    for (const [facts, expected] of rows) t.is(brief(decide(facts)), expected, JSON.stringify(facts));
  });
}

const creation = { onExists: "fail", type: "password", isGenerated: true, storeFixesType: false, trashed: null };
const existing = (more) => ({ type: "password", matchesArguments: true, missingKeys: [], ...more });

table("a creation", (facts) => decideCreation({ ...creation, existing: null, ...facts }), [
  [{}, "write"],
  [{ existing: existing() }, "refuse name-taken"],
  [{ existing: existing(), isHandedOver: true }, "write"],
  [{ existing: existing(), onExists: "overwrite" }, "write"],
  [{ existing: existing({ type: "json" }), onExists: "overwrite" }, "write"],
  [{ existing: existing({ type: "json" }), onExists: "overwrite", storeFixesType: true }, "refuse wrong-type"],
  [{ existing: existing(), onExists: "adopt" }, "adopt +adopted-generated"],
  [{ existing: existing({ matchesArguments: false }), onExists: "adopt" }, "adopt +adopted-generated-differs"],
  [{ existing: existing({ type: "json" }), onExists: "adopt" }, "refuse wrong-type"],
  [{ existing: existing({ missingKeys: ["b"] }), onExists: "adopt" }, "refuse keys-incomplete"],
  [{ existing: existing(), onExists: "adopt", isGenerated: false }, "adopt"],
  [{ trashed: {}, onExists: "adopt" }, "restore"],
  [{ trashed: { type: "user" }, onExists: "adopt" }, "write"],
]);

table("a planned destroy", ({ policy, ...run }) => decideDestroyPlan(policy, run), [
  [{ policy: "trash" }, "remove trash +removal"],
  [{ policy: "delete" }, "remove delete +removal"],
  [{ policy: "delete", isApplying: true }, "remove trash +removal"],
  [{ policy: "delete", isApplying: true, hasCreated: true }, "nothing"],
  [{ policy: "retain" }, "nothing"],
]);

table("a removal beside other blocks", decideClash, [
  [{}, ""],
  [{ isHeld: true, isRead: true }, "refuse held-by-another"],
  [{ isRead: true }, "refuse still-read"],
]);

table("a rename", (facts) => decideUpdate({ change: "name", newName: "/b", policy: "trash", ...facts }), [
  [{}, "replace +removal"],
  [{ policy: "retain" }, "replace"],
  [{ newName: undefined }, "refuse name-unknown"],
  [{ newName: undefined, policy: "retain" }, "replace"],
  [{ configuredPolicy: "retain" }, "refuse policy-not-applied"],
  [{ configuredPolicy: "delete" }, "replace +removal"],
  [{ keys: "unknown" }, "refuse keys-unknown"],
  [{ keys: "overlapping" }, "refuse keys-overlap"],
  [{ target: { ...creation, storedType: "password" } }, "refuse name-taken"],
  [{ target: { ...creation, onExists: "adopt", storedType: "user" } }, "refuse wrong-type"],
  [{ change: "unknown" }, "defer"],
]);

const editOf =
  (usual) =>
  ({ config, prior, notes, value, ...facts }) =>
    decideUpdate({
      change: "arguments",
      config: { ...config },
      prior: { id: "2", type: "password", ...prior },
      notes: { written: "2", ...notes },
      value: { type: "password", ...usual, ...value },
      ...facts,
    });
const drifted = { written: "1" };
const [triggered, relabelled] = [{ rotation_triggers: { n: "1" } }, { metadata: { a: "b" } }];

table("an edit of a generated secret", editOf({ origin: "generated", edited: [], unmet: [], unverifiable: [] }), [
  [{}, "nothing"],
  [{ value: { edited: ["length"] } }, "write arguments-changed"],
  [{ config: triggered }, "write triggers-changed"],
  [{ config: { changed: true } }, "write changed-flipped"],
  [{ notes: { due: "late" } }, "write due"],
  [{ notes: { due: "late" }, config: { rotate_interval: "1d" } }, "nothing"],
  [{ notes: { due: "late", midRotation: true } }, "nothing"],
  [{ notes: { midRotation: true }, config: triggered }, "refuse ca-mid-rotation"],
  [{ notes: { signerChanged: true } }, "write signer-changed"],
  [{ notes: drifted }, "nothing"],
  [{ notes: drifted, config: { on_drift: "repair" } }, "write drifted"],
  [{ prior: { type: "json" }, config: triggered }, "refuse type-drifted"],
  [{ notes: { imported: true }, config: triggered }, "nothing +recorded-only"],
  [{ notes: { imported: true }, value: { unmet: ["length"] } }, "write import-unmet"],
  [{ notes: { recipe: "missing" } }, "nothing +recipe-missing"],
  [{ config: relabelled, storeRelabels: true }, "relabel"],
  [{ config: relabelled }, "nothing +metadata-waits"],
  [{ notes: { delivery: "failed" } }, "nothing resends +undelivered"],
  [{ notes: { delivery: "failed" }, config: triggered }, "write triggers-changed"],
  [{ stage: "pending", config: { staged: true } }, "nothing resends +unpublished"],
  [{ stage: "pending" }, "refuse still-pending"],
  [{ uncheckedDeadline: "then" }, "nothing +overdue-unchecked"],
]);

const pinned = { inputVersion: "same" };

table("an edit of a supplied value", editOf({ origin: "supplied", hasInput: true, inputVersion: "unset" }), [
  [{ value: { isCurrent: true } }, "nothing"],
  [{}, "write value-changed"],
  [{ notes: drifted }, "write value-drifted"],
  [{ notes: drifted, config: { on_drift: "adopt" }, value: { isLastWritten: true } }, "nothing"],
  [{ notes: drifted, config: { on_drift: "adopt" }, value: { isLastWritten: false } }, "write value-changed"],
  [{ notes: drifted, config: { on_drift: "adopt" } }, "nothing +left-unverifiable"],
  [{ value: pinned }, "nothing"],
  [{ value: { inputVersion: "changed" } }, "write input-version-changed"],
  [{ value: pinned, notes: drifted }, "nothing +left-pinned"],
  [{ value: pinned, notes: drifted, config: { on_drift: "repair" } }, "write drifted"],
  [{ value: pinned, notes: { imported: true } }, "nothing +left-imported"],
  [{ value: { ...pinned, type: "value" } }, "write type-changed"],
  [{ value: { type: "value" }, storeFixesType: true }, "refuse type-fixed"],
  [{ value: { isVersionGone: true } }, "refuse version-gone"],
  [{ value: { hasInput: false }, config: triggered }, "nothing +left-ignored"],
  [{ value: { isCurrent: true }, config: relabelled }, "relabelCopy"],
]);

table("a move", (facts) => decideMove({ value: "fit", keepsName: false, existing: null, ...facts }), [
  [{}, "write"],
  [{ value: "unfit" }, "refuse value-unfit"],
  [{ value: "none" }, "refuse value-elsewhere"],
  [{ value: "none", keepsName: true, existing: { holdsValue: "nowhere" } }, "adopt"],
  [{ existing: { holdsValue: "nowhere" } }, "refuse value-differs"],
  [{ existing: { holdsValue: "currently" } }, "adopt"],
]);

test("which of two logins a plan touches", (t) => {
  const prior = { a: { id: "1", revision: 1 }, b: { id: "2", revision: 2 } };
  function outcomes(facts) {
    const logins = decideLogins({ usernames: ["a", "b"], prior, published: "a", ...facts });
    const outcome = (name) => (logins[name].revision === prior[name].revision ? "kept" : "resent");
    return ["a", "b"].map((name) => (logins[name] ? outcome(name) : "new")).join(" ");
  }

  t.is(outcomes({}), "kept kept");
  t.is(outcomes({ writes: true }), "kept new");
  t.is(outcomes({ writes: true, published: "b" }), "new kept");
  t.is(outcomes({ writes: true, published: undefined }), "new new");
  t.is(outcomes({ resends: true, pending: "b" }), "kept resent");
  t.is(outcomes({ resends: true }), "resent resent");
});
