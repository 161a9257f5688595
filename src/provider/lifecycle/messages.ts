import type { Call } from "../../framework/definitions.js";
import { DiagnosticError } from "../../framework/diagnostics.js";
import { spellImportId } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { describeKeysRemoval } from "../owned-keys/messages.js";
import type { Session } from "../session.js";
import type { Notice, Reason, Refusal, Refuse, WithNotices } from "./decision.js";
import { describeNotice } from "./notices.js";
import { describeRefusal } from "./refusals.js";

/** A message to an owner of keys names those keys beside their secret, as an import id does. */
type Owner = Pick<Session, "ownedKeys">;

/** A refusal is thrown. Any other decision goes ahead, and its notices become warnings. */
export function announce<Decision extends { do: string }>(
  decision: WithNotices<Decision | Refuse>,
  name: string,
  call: Call & Owner,
): Exclude<Decision, Refuse> {
  if (isRefusal(decision)) throw refusalError(decision.because, decision.about ?? name, call);
  for (const notice of decision.notices ?? []) warn(notice, name, call);
  // The compiler cannot narrow a type parameter, but a refusal has been thrown above.
  return decision as Exclude<Decision, Refuse>;
}

const isRefusal = (decision: { do: string }): decision is Refuse => decision.do === "refuse";

export function refusalError(refusal: Refusal, name: string, { ownedKeys }: Owner = {}): DiagnosticError {
  const { summary, sentences, path } = describeRefusal(refusal, quoted(spellImportId(name, ownedKeys)));
  return new DiagnosticError(summary, sentences.join(" "), path);
}

export function warn(notice: Notice, name: string, { ownedKeys, report }: Call & Owner): void {
  const { summary, sentences, path } =
    ownedKeys && notice.is === "removal"
      ? describeKeysRemoval(name, ownedKeys, notice.how)
      : describeNotice(notice, quoted(spellImportId(name, ownedKeys)));
  report.warn(summary, sentences.join(" "), path);
}

const plainReasons: Record<Exclude<Reason["is"], "arguments-changed" | "import-unmet" | "due">, string> = {
  "triggers-changed": "rotation_triggers changed",
  "changed-flipped": "changed was flipped",
  "regeneration-pending": "a regeneration was pending (changed = true in state)",
  "signer-changed": "its CA's active version is no longer its signer",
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
