import { attribute } from "../../framework/schema.js";
import { quoted } from "../../secrets/text.js";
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
    force: attribute.bool(
      "Replace a value that was set by hand, is not published yet, or that an apply would put back.",
    ),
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
