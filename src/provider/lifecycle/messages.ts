import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import type { Path } from "../../framework/values.js";
import { describeDependents } from "../../rotation/ca/dependents.js";
import { quoted } from "../../secrets/text.js";
import type { Notice, Reason, Refusal, Refuse, WithNotices } from "./decision.js";

interface Message {
  summary: string;
  sentences: string[];
  path?: Path | undefined;
}

const message = (summary: string, sentences: string[], argument?: string): Message => ({
  summary,
  sentences,
  path: argument ? [argument] : undefined,
});

/** Throws a refusal, or reports the notices of a decision that goes ahead. */
export function announce<Decision extends { do: string }>(
  decision: WithNotices<Decision | Refuse>,
  name: string,
  report: Diagnostics,
): Exclude<Decision, Refuse> {
  if (isRefusal(decision)) throw refusalError(decision.because, decision.about ?? name);
  for (const notice of decision.notices ?? []) warn(notice, name, report);
  // The compiler cannot narrow a type parameter, but a refusal has been thrown above.
  return decision as Exclude<Decision, Refuse>;
}

const isRefusal = (decision: { do: string }): decision is Refuse => decision.do === "refuse";

export function refusalError(refusal: Refusal, name: string): DiagnosticError {
  const { summary, sentences, path } = describeRefusal(refusal, quoted(name));
  return new DiagnosticError(summary, sentences.join(" "), path);
}

export function warn(notice: Notice, name: string, report: Diagnostics): void {
  const { summary, sentences, path } = describeNotice(notice, quoted(name));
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

function describeRefusal(refusal: Refusal, secret: string): Message {
  switch (refusal.is) {
    case "name-taken":
      return message(
        "The secret already exists",
        [
          `${secret} is in the store already, and was left as it is.`,
          'To keep its value, import it by its name or set on_exists = "adopt".',
          'To finish a replacement that was interrupted, or to replace it under create_before_destroy, apply once with on_exists = "overwrite".',
          "If another resource here holds it, add a moved block instead.",
        ],
        "name",
      );
    case "name-reserved":
      return message(
        "This name is reserved",
        [`${secret} ends in a suffix that the provider keeps for itself. Choose another name.`],
        "name",
      );
    case "rename-ignored":
      return message(
        "This replacement would rename the secret",
        [
          `ignore_changes hides a name that may differ from ${secret}. A replacement takes that name, and would remove the old secret.`,
          "Set name back, or take it out of ignore_changes so that the plan shows the removal.",
        ],
        "name",
      );
    case "name-unknown":
      return message(
        "The secret's name is not known yet",
        [
          `Planning a replacement would remove ${secret}, even if the name turns out the same.`,
          "Apply what the name depends on first, with -target, or build the name from values that are known.",
        ],
        "name",
      );
    case "policy-not-applied":
      return message(
        "The old secret would not be retained",
        [
          `${secret} would be removed as state says, not as the new on_destroy does.`,
          "Apply the new on_destroy first, then make the other change.",
        ],
        "on_destroy",
      );
    case "held-by-another":
      return message("One resource would delete the secret of another", [
        `This plan removes ${secret} for one resource, while another is to hold it.`,
        "If a resource was renamed, or its index shifted, add a moved block.",
        'Otherwise drop the old resource with "state rm", and import the secret into the new one unless it holds it already.',
        'If the old one is a deposed object from an interrupted replacement, "state rm" the resource and import it again.',
      ]);
    case "still-read":
      return message("A secret that is still read would be removed", [
        `This run would remove ${secret}, which a data source or an ephemeral resource reads by name.`,
        'To stop managing the secret and keep it, use a removed block that does not destroy, or "state rm".',
        "To remove it, remove the reader too, or give the reader allow_missing.",
      ]);
    case "written-since-plan":
      return message("The secret has changed since the plan", [
        `${secret} has a version that the plan did not show, so it was left as it is.`,
        "Plan again, with refresh on, to see its current version.",
      ]);
    case "version-gone":
      return message("The secret has changed since the plan", [
        `The version of ${secret} that state records is no longer in the store, so nothing was written.`,
        "Plan again, with refresh on, to see what the store holds.",
      ]);
    case "ca-mid-rotation":
      return message("This CA is being rotated", [
        `${secret} has a transitional version, and a new one now would leave its certificates without a trusted signer.`,
        'Finish the rotation with "credhub-tf rotate-ca", then apply this change.',
      ]);
    case "type-fixed":
      return message("A secret's type cannot change", [
        `${secret} is of type ${refusal.stored}, and this store can only change that by removing all its versions.`,
        'Choose a new name. Or, unless the secret is to be retained, "taint" the resource and plan with refresh on, which shows the removal.',
      ]);
    case "type-drifted":
      return message("The secret has another type", [
        `${secret} is due for a new version, but is now of type ${refusal.stored}, and a new version would drop what else it holds.`,
        "Move those fields to a secret of their own, or remove this resource from state.",
      ]);
    case "wrong-type":
      return message("Wrong secret type", [
        `${secret} is of type ${refusal.stored}, not ${refusal.wanted}.`,
        refusal.isGenerated
          ? `Use credhub_generic with type = "${refusal.stored}", or choose another name.`
          : `Set type = "${refusal.stored}", or choose another name.`,
      ]);
  }
}

const removalCauses = {
  destroy: [],
  rename: [
    "The new name gets a new value. With create_before_destroy, the old secret stays if that cannot be written.",
  ],
  type: ["This store cannot put a value of another type on top of it, so it is absent until the new one is written."],
};

function describeNotice(notice: Notice, secret: string): Message {
  const leftAlone = (why: string, argument: string) =>
    message("The stored value is not this resource's", [
      `The current version of ${secret} was written elsewhere, and stays because ${why}.`,
      `Change ${argument} to write the configured value.`,
    ]);
  const adoptedAsItIs = (next: string) =>
    message("Adopted a secret that differs", [
      `${secret} was adopted as it is, although it does not match the arguments.`,
      next,
    ]);

  switch (notice.is) {
    // Hosts fold warnings with the same summary into one, so each removal has its name in the summary.
    case "removal":
      return notice.how === "trash"
        ? message(`${secret} will be moved to the trash`, [
            'This can be undone with "credhub-tf restore".',
            ...removalCauses[notice.cause],
          ])
        : message(`${secret} will be deleted`, [
            'Every version goes, and this cannot be undone. With on_destroy = "trash" on the provider, it can.',
            ...removalCauses[notice.cause],
          ]);
    case "kept-for-another":
      return message("The secret was kept", [`${secret} was not removed, because a resource in this run holds it.`]);
    case "kept-unannounced":
      return message("The secret was kept", [
        `${secret} was not removed, because the plan could not warn of that: a host does not show a provider the resource that is tainted.`,
        "If nothing manages the secret now, and you want it gone, import it and destroy it.",
      ]);
    case "replacement-unfinished":
      return message("The replacement did not finish", [
        `${secret} is still readable, with all its versions. The resource is tainted, so the next apply replaces it again.`,
      ]);
    case "children-left-behind":
      return message(`Certificates signed by ${secret} cannot be reissued`, [
        `A new version of this CA leaves these on the old one, because they were set by hand or may not be read: ${describeDependents(notice.children)}.`,
        'Replace them too, or use "credhub-tf rotate-ca", which keeps the old version trusted until that is done.',
      ]);
    case "signer-unlinked":
      return message("The certificate is no longer linked to its CA", [
        `${secret} has its new metadata, but ${quoted(notice.ca)} may not be read, or its active version is not the signer.`,
        "The certificate keeps the ca that it has now. To link it again, write a value that gives ca_name.",
      ]);
    case "restored":
      return message("Restored from the trash", [`${secret} was in the trash, and is back with its history.`]);
    case "follows-deleted":
      return message("The secret has earlier versions", [
        `${secret} was written on top of a deleted version. Destroying this resource deletes the earlier versions too.`,
        'To keep them, set on_destroy to "trash" or "retain".',
      ]);
    case "adopted-generated":
      return message("Adopted, not generated", [
        `${secret} keeps the value that it had. To rotate it, change rotation_triggers.`,
      ]);
    case "adopted-generated-differs":
      return adoptedAsItIs("They apply from its next version.");
    case "adopted-value-differs":
      return adoptedAsItIs(
        'Unless on_drift = "adopt" or data_wo_version is set, the next plan writes the configured value.',
      );
    case "recorded-only":
      return message(
        "Recorded, not rotated",
        [
          `${secret} was imported, so this plan only records ${notice.names.join(", ")}.`,
          "To write a new version, apply this plan and then change rotation_triggers.",
        ],
        notice.names[0],
      );
    case "left-imported":
      return leftAlone("it was imported with data_wo_version set", "data_wo_version");
    case "left-pinned":
      return leftAlone("data_wo_version is set", "data_wo_version");
    case "left-unverifiable":
      return leftAlone(
        'on_drift = "adopt", and no version written by this resource is left to compare with',
        "rotation_triggers",
      );
    case "left-ignored":
      return message("The value is left alone", [
        `${secret} gets no new version, because ignore_changes covers its value. Remove that to write the configured value.`,
      ]);
    case "metadata-waits":
      return message(
        "Metadata waits for the next version",
        [
          `The metadata of ${secret} in CredHub differs from this configuration.`,
          "CredHub can only change it with a new version, and rewriting a generated secret would mark it as set by hand.",
          "Change rotation_triggers to write a version now.",
        ],
        "metadata",
      );
    case "metadata-missing":
      return message(
        "Metadata not written",
        [`The current version of ${secret} lacks the configured metadata. Its next version will carry it.`],
        "metadata",
      );
    case "metadata-failed":
      return message(
        "Metadata not written",
        [notice.cause, "The secret itself is in place, and the next plan shows the metadata again."],
        "metadata",
      );
  }
}
