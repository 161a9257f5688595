import { attribute } from "../../framework/schema.js";
import { printable, quoted } from "../../secrets/text.js";
import { defineAction } from "../define.js";
import {
  checkName,
  chosenSecret,
  countsIn,
  keyArguments,
  nameArgument,
  offerForceArgument,
  showNextSteps,
  showVersion,
  validateKeyChoice,
} from "./shared.js";

export const rollbackAction = defineAction({
  name: "credhub_rollback",
  description:
    "Writes an earlier value as a secret's newest version, or gives up a staged one that is not published, " +
    "as `credhub-tf rollback` does. The next plan hands that value to its consumers.",
  schema: {
    name: nameArgument,
    to: attribute.string(
      "The id of the version to go back to, or on Vault its number. " +
        "Unset, it is the last version with another value, so a second run undoes the first.",
      {
        // An empty variable must not stand for whichever version came before.
        check: (id) => (id.trim() ? undefined : "The version is empty. To go back to the last value, leave out to."),
      },
    ),
    staged: attribute.bool(
      "True stages the earlier value for `credhub_promotion`, and false publishes it now. Unset, it is staged if its resource is.",
    ),
    force: attribute.bool("Go ahead even if the next apply would undo it."),
    ...keyArguments,
  },
  validate: validateKeyChoice,
  plan: checkName,

  async invoke({ name, to, staged, force, ...choice }, show, call) {
    const { rollBack } = await import("../../rotation/rollback.js");
    show(`Rolling back ${quoted(name)}`);
    const secret = await chosenSecret(name, choice, call);
    const request = { to: to?.trim(), staged: staged ?? undefined, force: force ?? undefined };
    const { before, source, after, isStaged, isAuthority } = await rollBack(secret, countsIn(show), request).catch(
      offerForceArgument,
    );
    showVersion(after, isStaged, show);
    show(`${after === before ? "Nothing was written, because it has" : "It has"} the value of ${printable(source.id)}`);
    showNextSteps({ isStaged, isAuthority }, show);
  },
});
