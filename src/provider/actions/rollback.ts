import { attribute } from "../../framework/schema.js";
import { printable, quoted } from "../../secrets/text.js";
import { defineAction } from "../define.js";
import {
  checkName,
  chosenSecret,
  countsIn,
  keyArguments,
  nameArgument,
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
    staged: attribute.bool("Stage the earlier value for `credhub_promotion`, instead of publishing it now."),
    ...keyArguments,
  },
  validate: validateKeyChoice,
  plan: checkName,

  async invoke({ name, to, staged, ...choice }, show, call) {
    const { rollBack } = await import("../../rotation/rollback.js");
    show(`Rolling back ${quoted(name)}`);
    const secret = await chosenSecret(name, choice, call);
    const request = { to: to?.trim(), staged: staged ?? undefined };
    const { before, source, after, isStaged, isAuthority } = await rollBack(secret, countsIn(show), request);
    showVersion(after, isStaged, show);
    show(`${after === before ? "Nothing was written, because it has" : "It has"} the value of ${printable(source.id)}`);
    showNextSteps({ isStaged, isAuthority }, show);
  },
});
