import { printable, quoted } from "../../secrets/text.js";
import { defineAction } from "../define.js";
import { connected } from "../session.js";
import { countsIn } from "./progress.js";
import { checkName, nameArgument } from "./secret-name.js";

export const rotateAction = defineAction({
  name: "credhub_rotate",
  description:
    "Writes a new generated version of a secret, as `credhub-tf rotate` does. The next plan hands it to its consumers.",
  schema: { name: nameArgument },
  plan: checkName,

  async invoke({ name }, show, call) {
    const { rotateSecret } = await import("../../rotation/rotate.js");
    show(`Rotating ${quoted(name)}`);
    const { after, isAuthority } = await rotateSecret(connected(call).store, name, countsIn(show));
    show(`${quoted(after.name)} is at version ${printable(after.id)}`);
    if (isAuthority) show("Whatever it signed must now be reissued, and whatever trusts it updated.");
  },
});
