import { describeDependents } from "../../rotation/ca/dependents.js";
import { quoted } from "../../secrets/text.js";
import type { Notice } from "./decision.js";
import { type Message, message } from "./message.js";

const removalCauses = {
  destroy: [],
  rename: [
    "The new name gets a new value. With create_before_destroy, the old secret stays if that cannot be written.",
  ],
  type: ["This store cannot put a value of another type on top of it, so it is absent until the new one is written."],
};

export function describeNotice(notice: Notice, secret: string): Message {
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
    case "unpublished":
      return message(`${secret} has a version that is not published`, [
        "Either a consumer failed before the promotion ran, or no credhub_promotion refers to this resource.",
        'After "credhub-tf rotate" or "rollback" this is expected. Readers by name still get the published value.',
        notice.isSentAgain
          ? "This plan changes revision, so that consumers are sent the same value again."
          : "This plan stages a new version in its place.",
      ]);
    case "staging-ends":
      return message(
        `The staged versions of ${secret} will be ${notice.how === "trash" ? "moved to the trash" : "deleted"}`,
        [
          "Staging is being turned off. The versions under the secret's own name stay.",
          ...(notice.publishes
            ? ["The version that is not published yet will be, whether or not its consumers take it."]
            : []),
        ],
      );
    case "kept-for-another":
      return message("The secret was kept", [`${secret} was not removed, because a resource in this run holds it.`]);
    case "kept-unannounced":
      return message("The secret was kept", [
        `${secret} was not removed, because the plan could not warn of that: ` +
          "a host does not show a provider the resource that is tainted.",
        "If nothing manages the secret now, and you want it gone, import it and destroy it.",
      ]);
    case "kept-pending":
      return message("The staged versions were kept", [
        `${secret} has a staged version that this resource never held, so its staged versions were not removed.`,
        "They are under the same name with .credhub-tf-next added. Delete that with the store's own CLI.",
      ]);
    case "replacement-unfinished":
      return message("The replacement did not finish", [
        `${secret} is still readable, with all its versions. ` +
          "The resource is tainted, so the next apply replaces it again.",
      ]);
    case "children-left-behind":
      return message(`Certificates signed by ${secret} cannot be reissued`, [
        "A new version of this CA leaves these on the old one, " +
          `because they were set by hand or may not be read: ${describeDependents(notice.children)}.`,
        'Replace them too, or use "credhub-tf rotate-ca", which keeps the old version trusted until that is done.',
      ]);
    case "signer-unlinked":
      return message("The certificate is no longer linked to its CA", [
        `${secret} has its new metadata, but ${quoted(notice.ca)} may not be read, ` +
          "or its active version is not the signer.",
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
        `${secret} gets no new version, because ignore_changes covers its value. ` +
          "Remove that to write the configured value.",
      ]);
    case "metadata-waits":
      return message(
        "Metadata waits for the next version",
        [
          `The metadata of ${secret} in CredHub differs from this configuration.`,
          "CredHub can only change it with a new version, " +
            "and rewriting a generated secret would mark it as set by hand.",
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
