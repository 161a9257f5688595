import type { Path } from "../../framework/values.js";
import { describeLeaves } from "../../managed/ca/leaves.js";
import type { Place } from "../../managed/secret.js";
import type { RemovalMethod } from "../../managed/slot.js";
import { describeKeys, keyNames, type OwnedKeys, spellImportId } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { commandFor } from "../../stores/trash.js";
import type { Notice } from "./decision.js";

export interface Message {
  summary: string;
  sentences: string[];
  path?: Path | undefined;
}

export const message = (summary: string, sentences: string[], argument?: string): Message => ({
  summary,
  sentences,
  path: argument ? [argument] : undefined,
});

/** Only the first few names are listed and the rest are counted, so that a message stays readable. */
export function quotedList(names: string[], maxShown: number): string {
  const shown = names.slice(0, maxShown).map(quoted).join(", ");
  return names.length > maxShown ? `${shown} and ${names.length - maxShown} more` : shown;
}

const removalCauses = {
  destroy: [],
  rename: [
    "The new name gets a new value. With create_before_destroy, the old secret stays if that cannot be written, " +
      "and otherwise goes to the trash.",
  ],
  type: ["This store cannot put a value of another type on top of it, so it is absent until the new one is written."],
};

/** A removal of keys has its own warning, because it leaves the secret and its history in place. */
function describeKeysRemoval(name: string, owned: OwnedKeys, how: RemovalMethod): Message {
  const subject = `${quoted(name)} will lose ${describeKeys(keyNames(owned))}`;
  const others = "Its other keys stay, and its earlier versions still hold the values.";
  return how === "trash"
    ? message(`${subject} to the trash`, [others, `This can be undone with: ${commandFor("restore", name, owned)}`])
    : message(subject, [others, 'Without on_destroy = "delete", this could be undone.']);
}

export function describeNotice(notice: Notice, { name, owned }: Place): Message {
  const secret = quoted(spellImportId(name, owned));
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
      if (owned) return describeKeysRemoval(name, owned, notice.how);
      return notice.how === "trash"
        ? message(`${secret} will be moved to the trash`, [
            'This can be undone with "credhub-tf restore".',
            ...removalCauses[notice.cause],
          ])
        : message(`${secret} will be deleted`, [
            'Every version goes, and this cannot be undone. Without on_destroy = "delete", it can.',
            ...removalCauses[notice.cause],
          ]);
    case "unpublished":
      return message(`${secret} has a version that is not published`, [
        'After "credhub-tf rotate" or "rollback" this is expected, and the next apply publishes it.',
        "Otherwise a consumer failed before the promotion ran, or no credhub_promotion refers to this resource.",
        "Readers by name still get the published value.",
        notice.isSentAgain
          ? "This plan changes revision, so that consumers are sent the same value again."
          : "This plan stages a new version in its place.",
      ]);
    case "keys-missing":
      return message("An owned key is gone", [
        `Someone removed ${describeKeys(notice.missing)} from ${quoted(name)}, so the rest cannot be delivered.`,
        "Put it back, or change rotation_triggers to write a new value.",
      ]);
    case "other-type":
      return message("The secret has another type", [
        `${secret} is now of type ${notice.stored}.`,
        "If it is no longer this resource's, remove the resource from state so that destroying it does not remove the secret.",
      ]);
    case "kept-taken-over":
      return message("The keys were kept", [`${secret} was not removed, because another resource has taken it over.`]);
    case "kept-for-another":
      return message("The secret was kept", [`${secret} was not removed, because a resource in this run holds it.`]);
    case "kept-unannounced":
      return message("The secret was kept", [
        `${secret} was not removed, because the plan could not warn of that: ` +
          "a host does not show a provider the resource that is tainted.",
        "If nothing manages the secret now, and you want it gone, import it and destroy it.",
      ]);
    case "trashed-pending":
      return message("A staged version went to the trash", [
        `${secret} had a version that was not published yet, and that this resource never held.`,
        `To bring it back, run: ${commandFor("restore", name, owned)}`,
      ]);
    case "trashed-for-keys":
      return message(`${secret} went to the trash instead`, [
        "Some of its keys are in the trash, and deleting the map would have lost them.",
        `To delete it all for good, run: ${commandFor("purge", name)}`,
      ]);
    case "creation-unconfirmed":
      return message("The secret may have been written", [
        `The store did not confirm the write of ${secret}, so the resource is kept in state, tainted.`,
        "The next apply replaces the secret if it is there, and otherwise creates it.",
      ]);
    case "undelivered":
      return message(`${secret} has not reached all its consumers`, [
        "A block that uses it failed, or was left out, in the apply that was to hand it out.",
        "This plan changes revision, so that consumers are sent the same value again.",
      ]);
    case "delivery-unmarked":
      return message("A failed consumer would not be retried", [
        `The delivery of ${secret} could not be recorded.`,
        notice.cause,
      ]);
    case "delivery-uncleared":
      return message("The next apply sends the secret again", [
        `${secret} has reached its consumers, but that could not be recorded.`,
        notice.cause,
      ]);
    case "overdue-unchecked":
      return message(`${secret} may be overdue`, [
        `By what state knows, its rotation was due at ${notice.since}. Only a refresh can tell, and this plan has none.`,
        "Plan again with refresh on.",
      ]);
    case "recipe-missing":
      return message(`The recipe of ${secret} will be recorded again`, [
        'The store no longer says how this value was generated, which "credhub-tf rotate" needs. The value stays.',
      ]);
    case "not-recorded":
      return message("The secret's record was not written", [
        notice.cause,
        `The value of ${secret} is in place, but "credhub-tf" may not treat it as this resource would until its next update.`,
      ]);
    case "settings-left":
      return message("The secret's record was not cleared", [
        notice.cause,
        `${secret} stays in the store, where "credhub-tf" may go on treating it as this resource would.`,
      ]);
    case "replacement-unfinished":
      return message("The replacement did not finish", [
        `${secret} is still readable, with all its versions. ` +
          "The resource is tainted, so the next apply replaces it again.",
      ]);
    case "kept-for-leaves":
      return message("The CA stays for as long as its certificates need it", [
        `${secret} has left state, but these still depend on it: ${describeLeaves(notice.leaves)}.`,
        "If this run removes them all, or moves them to another CA, it then removes this one too.",
        "Otherwise the CA stays in the store. Import it to manage it again, or to destroy it later.",
      ]);
    case "signer-unlinked":
      return message("The certificate is no longer linked to its CA", [
        `${secret} has its new metadata, but ${quoted(notice.ca)} may not be read, ` +
          "or its active version is not the signer.",
        "The certificate keeps the ca that it has now. To link it again, write a value that gives ca_name.",
      ]);
    case "restored":
      return message("Restored from the trash", [`${secret} was in the trash, and is back with its history.`]);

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
      return leftAlone('data_wo_version is set without on_drift = "repair"', "data_wo_version");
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
