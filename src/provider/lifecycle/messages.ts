import type { Call } from "../../framework/definitions.js";
import { DiagnosticError } from "../../framework/diagnostics.js";
import type { Place } from "../../managed/secret.js";
import type { Notice, Reason, Refusal, Refuse, WithNotices } from "./decision.js";
import { describeNotice } from "./notices.js";
import { describeRefusal } from "./refusals.js";

/** A refusal is thrown. Any other decision goes ahead, and its notices become warnings. */
export function announce<Decision extends { do: string }>(
  decision: WithNotices<Decision | Refuse>,
  place: Place,
  call: Call,
  target = place,
): Exclude<Decision, Refuse> {
  if (isRefusal(decision)) throw refusalError(decision.because, decision.isAboutTarget ? target : place);
  for (const notice of decision.notices ?? []) warn(notice, place, call);
  // The compiler cannot narrow a type parameter, but a refusal has been thrown above.
  return decision as Exclude<Decision, Refuse>;
}

const isRefusal = (decision: { do: string }): decision is Refuse => decision.do === "refuse";

export function refusalError(refusal: Refusal, place: Place): DiagnosticError {
  const { summary, sentences, path } = describeRefusal(refusal, place);
  return new DiagnosticError(summary, sentences.join(" "), path);
}

export function warn(notice: Notice, place: Place, { report }: Call): void {
  const { summary, sentences, path } = describeNotice(notice, place);
  report.warn(summary, sentences.join(" "), path);
}

const plainReasons: Record<Exclude<Reason["is"], "arguments-changed" | "import-unmet" | "due">, string> = {
  "triggers-changed": "rotation_triggers changed",
  "changed-flipped": "changed was flipped",
  "regeneration-pending": "a regeneration was pending (changed = true in state)",
  "signer-changed": "its CA's active version is no longer its signer",
  "signer-changing": "its CA gets a new version",
  drifted: "a version was written outside Terraform",
  "type-changed": "the type changed",
  "input-version-changed": "data_wo_version changed",
  "value-changed": "the value changed",
  "value-drifted": "the store holds a different value, written outside Terraform",
};

export function describeReason(reason: Reason): string {
  switch (reason.is) {
    case "arguments-changed":
      return `${reason.names.join(", ")} changed`;
    case "import-unmet":
      return `the imported secret does not meet ${reason.names.join(", ")}`;
    case "due":
      return reason.deadline;
    default:
      return plainReasons[reason.is];
  }
}
