import { shapeOfKeyText } from "../../secrets/key-shape.js";
import { type Instance, textIn } from "../state.js";
import { type Home, holding, isWhole, take, textOf } from "./home.js";
import { keyArguments } from "./key-arguments.js";
import { passwordArguments } from "./password-arguments.js";
import type { Matching, Successor } from "./successor.js";

/** Gives a password to a `credhub_password`, or with its user's name to a `credhub_user`. */
export function claimPassword(home: Home, generator: Instance, matching: Matching): Successor | undefined {
  const password = holding(home, generator, /^result$/);
  if (!password) return undefined;
  const translation = passwordArguments(generator);
  const user = [...home.free].find(({ key }) => key === "username");
  const username = textOf(user);
  const asUser = { type: "user", members: { username: user, password } } as const;
  // A user's name is an argument, so one that is a secret stays in its key.
  if (username && isWhole(home, asUser, matching) && !matching.discretion.objectionTo([username])) {
    const withName = { ...translation, arguments: { username, ...translation.arguments } };
    return take(home, { ...asUser, generator, translation: withName }, matching);
  }
  return take(home, { type: "password", generator, members: { password }, translation }, matching);
}

/** Gives a key pair to a `credhub_ssh` or a `credhub_rsa`. */
export function claimKeyPair(home: Home, generator: Instance, matching: Matching): Successor | undefined {
  const private_key = holding(home, generator, /^private_key/);
  if (!private_key) return undefined;
  const sshKey = holding(home, generator, /^public_key_openssh$/);
  const members = { private_key, public_key: sshKey ?? holding(home, generator, /^public_key_pem$/) };
  const type = sshKey || (!members.public_key && home.version.type === "ssh") ? "ssh" : "rsa";
  if (!members.public_key && !isWhole(home, { type, members }, matching)) return undefined;
  const translation = keyArguments(type, shapeOfKeyText(textIn(generator, "public_key_pem")), textOf(private_key));
  return take(home, { type, generator, members, translation }, matching);
}
