import type { Call } from "../../framework/definitions.js";
import { attribute } from "../../framework/schema.js";
import { type Unknown, unknown } from "../../framework/values.js";
import { requireValidName } from "../readers/choose.js";
import type { Session } from "../session.js";

export const nameArgument = attribute.string("The secret's full name.").required();

/** A plan checks only the name's form, because the secret may be created by the apply that runs the action. */
export function checkName({ name }: { name: string | Unknown }, { connection }: Call & Session): void {
  if (connection && name !== unknown) requireValidName(name, connection.store);
}
