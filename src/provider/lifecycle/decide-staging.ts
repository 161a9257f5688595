import type { StagingDecision, UpdateDecision, WithNotices } from "./decision.js";
import type { UpdateFacts } from "./facts.js";

/** Many providers save a failed update as done, so a version is sent again on every run until it is published. */
export function decideStaging(facts: UpdateFacts, update: UpdateDecision): WithNotices<StagingDecision> {
  if (facts.change !== "arguments" || !facts.stage) return {};
  const isPending = facts.stage === "pending";
  const resends = isPending && update.do !== "write" && update.do !== "relabelCopy";
  if (facts.config.staged) return isPending ? { resends, notices: [{ is: "unpublished", isSentAgain: resends }] } : {};

  // A sibling that stayed would make "credhub-tf rotate" go on staging, so even "retain" moves it to the trash.
  const how = facts.policy === "delete" ? "delete" : "trash";
  return { resends, endsStaging: how, notices: [{ is: "staging-ends", how, publishes: isPending }] };
}
