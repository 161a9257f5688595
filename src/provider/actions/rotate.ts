import { attribute } from "../../framework/schema.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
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

/** A refusal's last sentence offers --force, which an action lacks. Quoted text is skipped, since it may be a name. */
function offerForceArgument(error: unknown): never {
  if (!(error instanceof UserError)) throw error;
  throw new UserError(error.message.replace(/add --force(?=[^"]*$)/, "set force = true in the action's config"));
}

export const rotateAction = defineAction({
  name: "credhub_rotate",
  description:
    "Writes a new generated version of a secret, as `credhub-tf rotate` does. The next plan hands it to its consumers.",
  schema: {
    name: nameArgument,
    staged: attribute.bool(
      "True stages the version for `credhub_promotion`, and false writes it under the real name. " +
        "Unset, it is staged if its resource is.",
    ),
    force: attribute.bool("Replace a value that was set by hand, or a staged one that is not published yet."),
    ...keyArguments,
  },
  validate: validateKeyChoice,
  plan: checkName,

  async invoke({ name, staged, force, ...choice }, show, call) {
    const { rotateSecret } = await import("../../rotation/rotate.js");
    show(`Rotating ${quoted(name)}`);
    const secret = await chosenSecret(name, choice, call);
    const request = { staged: staged ?? undefined, force: force ?? undefined };
    const rotating = rotateSecret(secret, countsIn(show), request);
    const { after, isStaged, isAuthority } = await rotating.catch(offerForceArgument);
    showVersion(after, isStaged, show);
    showNextSteps({ isStaged, isAuthority }, show);
  },
});
