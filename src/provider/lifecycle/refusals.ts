import type { Place } from "../../managed/secret.js";
import { credentialTypes } from "../../secrets/credential.js";
import { describeKeys, requiredFields, spellImportId } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import type { Refusal } from "./decision.js";
import { type Message, message } from "./notices.js";

export function describeRefusal(refusal: Refusal, { name, owned }: Place): Message {
  const secret = quoted(spellImportId(name, owned));
  const keyArgument = owned && ("key" in owned ? "key" : "keys");
  switch (refusal.is) {
    case "held-twice":
      return message("Two resources claim one key", [
        refusal.isWhole
          ? `One resource owns ${describeKeys(refusal.keys)} of ${quoted(name)}, ` +
            "and another owns the whole secret, so each would undo the other. Give that one key or keys too."
          : `Two resources own ${describeKeys(refusal.keys)} of ${quoted(name)}, so each would undo the other. ` +
            "Give them different keys.",
      ]);
    case "keys-unknown":
      return message(
        "The owned keys are not known yet",
        [
          `Planning a replacement would remove keys of ${quoted(name)}, even if they turn out the same.`,
          `Apply what ${keyArgument ?? "key or keys"} depends on first, with -target.`,
        ],
        keyArgument,
      );
    case "keys-overlap":
      return message(
        "The owned keys cannot change like this",
        [
          `A replacement would remove values of ${quoted(name)} that the resource is to go on owning.`,
          `To keep them, drop the resource with "state rm", and then import ${secret}.`,
        ],
        keyArgument,
      );
    case "keys-incomplete":
      return message("The secret has only some of the keys", [
        `${quoted(name)} lacks ${describeKeys(refusal.missing)}, so there is no whole value to take over.`,
        'Check the spelling, or set on_exists = "overwrite" to write all of the resource\'s keys.',
      ]);
    case "still-pending":
      return message(
        "Staging cannot be turned off yet",
        [
          `${secret} has a version that is not published, and that some of its consumers may lack.`,
          'Keep staged = true for an apply that publishes it, or run "credhub-tf promote". Then turn staging off.',
        ],
        "staged",
      );
    case "name-taken":
      return message(
        "The secret already exists",
        [
          `${secret} is in the store already, and was left as it is.`,
          'To keep its value, import it by its name or set on_exists = "adopt".',
          "To finish a replacement that was interrupted, " +
            'or to replace it under create_before_destroy, apply once with on_exists = "overwrite".',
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
          `ignore_changes hides a name that may differ from ${secret}. ` +
            "A replacement takes that name, and would remove the old secret.",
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
        'Otherwise drop the old resource with "state rm", ' +
          "and import the secret into the new one unless it holds it already.",
        "If the old one is a deposed object from an interrupted replacement, " +
          '"state rm" the resource and import it again.',
      ]);
    case "still-read":
      return message("A secret that is still read would be removed", [
        `This run would remove ${secret}, which a data source or an ephemeral resource reads by name, or a certificate has as its ca.`,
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
        `${secret} has a transitional version, ` +
          "and a new one now would leave its certificates without a trusted signer.",
        'Finish the rotation with "credhub-tf rotate-ca", then apply this change.',
      ]);
    case "staging-not-ended":
      return message(
        "This replacement would turn staging off",
        [
          `${secret} has a staged version, which a replacement without staging would leave behind.`,
          "Replace it with staged = true, and turn staging off in an apply of its own.",
        ],
        "staged",
      );
    case "type-fixed":
      return message("A secret's type cannot change", [
        `${secret} is of type ${refusal.stored}, and this store can only change that by removing all its versions.`,
        "Choose a new name. Or, unless the secret is to be retained, " +
          '"taint" the resource and plan with refresh on, which shows the removal.',
      ]);
    case "type-drifted":
      return message("The secret has another type", [
        `${secret} is due for a new version, but is now of type ${refusal.stored}, ` +
          "and a new version would drop what else it holds.",
        "Move those fields to a secret of their own. " +
          'Or drop the resource with "state rm", and let it adopt just its own fields with key or keys.',
      ]);
    case "wrong-type":
      return message("Wrong secret type", [
        `${secret} is of type ${refusal.stored}, not ${refusal.wanted}.`,
        ...(refusal.stored === "json" ? [`To own just a part of that map, set ${keyArgumentFor(refusal)}.`] : []),
        refusal.isGenerated
          ? `Use credhub_generic with type = "${refusal.stored}" for the whole secret, or choose another name.`
          : `Set type = "${refusal.stored}" for the whole secret, or choose another name.`,
      ]);
  }
}

function keyArgumentFor({ wanted, isGenerated }: Extract<Refusal, { is: "wrong-type" }>): string {
  const type = credentialTypes.find((candidate) => isGenerated && candidate === wanted);
  const placements = type ? requiredFields(type).map((field) => `${field} = "KEY"`) : [];
  return placements.length > 0 ? `keys = { ${placements.join(", ")} }` : 'key = "KEY"';
}
