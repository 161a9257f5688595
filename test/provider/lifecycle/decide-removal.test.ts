import test from "ava";
import { decideRemoval, decideSuccession } from "../../../src/provider/lifecycle/decide-removal.js";

const announcedDelete = {
  policy: "delete",
  announced: "delete",
  successor: undefined,
  isHeld: false,
  isRead: false,
  planned: { active: "1", transitional: undefined },
  current: { active: "1", transitional: undefined, type: "certificate" },
};
const replacement = { announced: undefined, successor: { isNameKnown: true, adopts: false, fitsStoredType: true } };
const staged = { current: { active: "1", transitional: "2", type: "certificate" } };
const stagedInPlan = { ...staged, planned: { active: "1", transitional: "2" } };
const refused = (is) => ({ do: "refuse", because: { is } });

const cases = {
  "an announced delete goes ahead": [{}, { do: "remove", how: "delete" }],
  "a gentler policy at apply wins": [{ policy: "trash" }, { do: "remove", how: "trash" }],
  "a harsher policy at apply does not": [{ announced: "trash" }, { do: "remove", how: "trash" }],
  "a secret that is gone needs nothing": [{ current: null }, { do: "nothing" }],
  "a secret that was read during apply stays": [{ isRead: true }, refused("still-read")],
  "a CA that was staged after the plan stays": [staged, refused("written-since-plan")],
  "a CA that was staged before the plan goes": [stagedInPlan, { do: "remove", how: "delete" }],
  "a replacement hands the secret over": [replacement, { do: "handOver" }],
  "a CA in mid-rotation is not replaced": [{ ...replacement, ...stagedInPlan }, refused("ca-mid-rotation")],
};

for (const [title, [facts, decision]] of Object.entries(cases))
  test(title, (t) => t.like(decideRemoval({ ...announcedDelete, ...facts }), decision));

test("the plan to replace a CA in mid-rotation is refused, unless the value is to stay", (t) => {
  const facts = { policy: "delete", isMidRotation: true, canHoldSuccessor: true, followsUpdate: true };
  t.like(decideSuccession(facts), refused("ca-mid-rotation"));
  t.like(decideSuccession({ ...facts, policy: "retain", successorAdopts: true }), { do: "nothing" });
});
