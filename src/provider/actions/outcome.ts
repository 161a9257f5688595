import type { ShowProgress } from "../../framework/definitions.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { printable, quoted } from "../../secrets/text.js";

export function showVersion({ name, id }: SecretVersion, isStaged: boolean, show: ShowProgress): void {
  show(`${quoted(name)} ${isStaged ? "has the staged version" : "is at version"} ${printable(id)}`);
}

/** An action runs after the plan was made, so even the apply that runs it does not deliver its version. */
export function showNextSteps(
  { isStaged, isAuthority }: Record<"isStaged" | "isAuthority", boolean>,
  show: ShowProgress,
): void {
  show(`The next apply hands it to its consumers${isStaged ? " and publishes it" : ""}.`);
  if (isAuthority) show("Whatever it signed must then be reissued, and whatever trusts it updated.");
}
