import { shapeOfKeyText } from "../../secrets/key-shape.js";
import { type Instance, textIn } from "../state.js";
import { type Home, isWhole, memberHolding, takeKeys, textOf } from "./home.js";
import { keyArguments } from "./key-arguments.js";
import { passwordArguments } from "./password-arguments.js";
import type { Matching, Successor } from "./successor.js";

/**
 * A password goes to a `credhub_user` if its secret is just a user's name and that password, and otherwise to a
 * `credhub_password`.
 */
export function claimPassword(home: Home, generator: Instance, matching: Matching): Successor | undefined {
  const password = memberHolding(home, generator, /^result$/);
  if (!password) return undefined;
  const translation = passwordArguments(generator);
  const user = [...home.free].find(({ key }) => key === "username");
  const username = textOf(user);
  const asUser = { type: "user", members: { username: user, password } } as const;
  // A `credhub_user` has the user's name as a printed argument, so it is not used if that name is itself a secret.
  if (username && isWhole(home, asUser, matching) && !matching.discretion.objectionTo([username])) {
    const withName = { ...translation, arguments: { username, ...translation.arguments } };
    return takeKeys(home, { ...asUser, generator, translation: withName }, matching);
  }
  return takeKeys(home, { type: "password", generator, members: { password }, translation }, matching);
}

/**
 * A key pair goes to a `credhub_ssh` or a `credhub_rsa`. A private key without its public key is claimed only if it
 * makes up a whole secret of that type.
 */
export function claimKeyPair(home: Home, generator: Instance, matching: Matching): Successor | undefined {
  const private_key = memberHolding(home, generator, /^private_key/);
  if (!private_key) return undefined;
  const sshKey = memberHolding(home, generator, /^public_key_openssh$/);
  const members = { private_key, public_key: sshKey ?? memberHolding(home, generator, /^public_key_pem$/) };
  // The form of the public key tells the type. Without a public key, the type of the stored secret does.
  const isSsh = members.public_key ? sshKey !== undefined : home.version.type === "ssh";
  const type = isSsh ? "ssh" : "rsa";
  if (!members.public_key && !isWhole(home, { type, members }, matching)) return undefined;
  const translation = keyArguments(type, shapeOfKeyText(textIn(generator, "public_key_pem")), textOf(private_key));
  return takeKeys(home, { type, generator, members, translation }, matching);
}
