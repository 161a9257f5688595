import type { X509Certificate } from "node:crypto";
import * as asn1 from "@peculiar/asn1-x509";
import { parseAlternativeName } from "../../secrets/generators/alternative-name.js";
import { isPasswordLength } from "../../secrets/generators/password.js";
import { punctuationLike } from "../../secrets/kept-shape.js";
import { type KeyShape, shapeOfKey } from "../../secrets/key-shape.js";
import { defaultKeyUsage } from "../../secrets/key-usage.js";
import {
  characterClasses,
  countIn,
  fitsLength,
  passwordParametersMet,
  specialsIn,
} from "../../secrets/password-rules.js";
import {
  type CertificateParameters,
  certificateDays,
  keyAlgorithms,
  keyLengths,
  longestKeptPassword,
  type PasswordParameters,
  passwordLength,
} from "../../secrets/recipe.js";
import { mapSubject, needsSubject, subjectArgument, subjectLimits } from "../../secrets/subject-text.js";
import { certificateParameters, findExtension, parseFields, subjectFields } from "../../secrets/x509.js";
import { type Instance, numberIn, textIn } from "../state.js";
import type { Translation } from "./successor.js";

const textsThatApply = (conditions: Record<string, boolean>) =>
  Object.keys(conditions).filter((text) => conditions[text]);

const moveByHand = "Move it by hand, to a resource that states the rules of its next version.";
const importByHand = "Import it by hand, if its next version may differ in that.";

const specialsOfRandom = "!@#$%&*()-_=+[]{}<>:?";

function recordedRules(generator: Instance): PasswordParameters {
  const { upper, lower, special, numeric, number } = generator.attributes;
  const minimums = ["min_upper", "min_lower", "min_numeric", "min_special"].filter((name) => numberIn(generator, name));
  const hasSpecials = special !== false || minimums.includes("min_special");
  const specials = [...new Set(textIn(generator, "override_special") || specialsOfRandom)].join("");
  return {
    ...(upper === false && { exclude_upper: true }),
    ...(lower === false && { exclude_lower: true }),
    // The random provider called this argument "number" before its version 3.3.
    ...((numeric ?? number) === false && { exclude_number: true }),
    ...(hasSpecials && { override_special: specials }),
    ...Object.fromEntries(minimums.map((name) => [name, numberIn(generator, name)])),
  };
}

/**
 * An imported `random_password` records the default rules whatever its value is, and the value is what its consumers
 * are known to accept. So a rule that the value contradicts is dropped, and punctuation follows the value.
 */
function rulesShownBy(password: string, recorded: PasswordParameters) {
  const met: Record<string, boolean> = passwordParametersMet(password, recorded);
  const hasAny = specialsIn(password).length > 0;
  const isKept = (name: string) => met[name] && (name !== "override_special" || hasAny);
  const kept: PasswordParameters = Object.fromEntries(Object.entries(recorded).filter(([name]) => isKept(name)));
  const punctuation = kept.override_special ? {} : punctuationLike(password);
  const dropped = Object.keys(recorded).filter((name) => !isKept(name));
  // A length that no argument may state is left out. A rotation keeps a longer one all the same.
  const length = isPasswordLength(password.length) ? { length: password.length } : {};
  return { rules: { ...length, ...kept, ...punctuation }, dropped };
}

function passwordFault(recorded: PasswordParameters, rules: PasswordParameters, length: number): string | undefined {
  if (length > longestKeptPassword) return `It has more than ${longestKeptPassword} characters.`;
  if (/[^ -/:-@[-`{-~]/.test(recorded.override_special ?? ""))
    return "Its override_special holds more than ASCII punctuation.";
  if (
    characterClasses(rules).length === 0 ||
    !fitsLength({ length: Math.max(length, passwordLength.default), ...rules })
  )
    return "It is too short for its minimum counts and one character of each other class that it allows.";
  return undefined;
}

/** The generator must be a `random_password`. A rule of it that no argument can express is a fault. */
export function passwordArguments(generator: Instance): Translation {
  const [password, recorded] = [textIn(generator, "result"), recordedRules(generator)];
  const { rules, dropped } = rulesShownBy(password, recorded);
  const fault = passwordFault(recorded, rules, password.length);
  const lacksClass = characterClasses(rules).some(({ members }) => countIn(password, members) === 0);
  const notes = textsThatApply({
    [`Its value does not follow ${dropped.join(", ")} as state records it, so the arguments follow the value.`]:
      dropped.length > 0,
    "Its next version may have other punctuation. If a consumer refuses some, set override_special.":
      rules.include_special === true,
    "Its next version will have each class of character that is not excluded, and this one does not.": lacksClass,
    [`Its next version will have ${passwordLength.default} characters.`]: password.length < passwordLength.min,
    // Keepers are not copied, because their values are often secrets, and as constants would never trigger anything.
    "State lacks the expressions of its keepers. Copy them to rotation_triggers.":
      Object.keys(generator.attributes.keepers ?? {}).length > 0,
  });
  return { arguments: rules, faults: fault ? [`${fault} ${moveByHand}`] : [], notes };
}

type KeyedType = "rsa" | "ssh" | "certificate";

const replaceKey = "Replace the key in the old configuration, or import it by hand and state the next one's algorithm.";

/** The result is the PEM label under which this provider would write the next private key. */
function labelOfNextKey(type: KeyedType, { algorithm }: KeyShape): string {
  if (algorithm === "rsa") return "RSA PRIVATE KEY";
  if (type === "ssh") return "OPENSSH PRIVATE KEY";
  return algorithm === "ed25519" ? "PRIVATE KEY" : "EC PRIVATE KEY";
}

function faultOf(type: KeyedType, { algorithm, bits }: KeyShape): string | undefined {
  if (!algorithm) return `Its key is of none of the algorithms ${keyAlgorithms.join(", ")}. ${replaceKey}`;
  if (algorithm === "rsa" && !keyLengths.some((allowed) => allowed === bits))
    return `Its key has ${bits} bits, and only ${keyLengths.join(", ")} can be generated. ${replaceKey}`;
  if (algorithm !== "rsa" && type === "rsa")
    return "Only an RSA key pair can be generated as PEM. Store its public_key_openssh in place of public_key_pem.";
  return undefined;
}

/** `privateKey` is the key as the store holds it. It serves only to warn if the next key will be in another format. */
export function keyArguments(type: KeyedType, shape: KeyShape | undefined, privateKey: string): Translation {
  if (!shape) return { arguments: {}, faults: [`Its key cannot be parsed. ${replaceKey}`], notes: [] };
  const fault = faultOf(type, shape);
  const label = labelOfNextKey(type, shape);
  const keepsFormat = privateKey.includes(`-----BEGIN ${label}-----`);
  return {
    arguments: shape.algorithm === "rsa" ? { key_length: shape.bits } : { key_algorithm: shape.algorithm },
    faults: fault ? [fault] : [],
    notes: keepsFormat ? [] : [`Its next private key will be in another format, which starts "BEGIN ${label}".`],
  };
}

/** A generated PEM text ends in a line break, and an SSH public key does not. */
export function lineBreakNotes(type: KeyedType, field: string, text: string): string[] {
  const willHaveOne = type !== "ssh" || field !== "public_key";
  if (text.endsWith("\n") === willHaveOne) return [];
  return [`Its next ${field} will ${willHaveOne ? "" : "not "}end in a line break.`];
}

const hoursInDay = 24;
const hourMilliseconds = 3_600_000;

const knownExtensions = [
  asn1.id_ce_subjectKeyIdentifier,
  asn1.id_ce_authorityKeyIdentifier,
  asn1.id_ce_subjectAltName,
  asn1.id_ce_keyUsage,
  asn1.id_ce_extKeyUsage,
  asn1.id_ce_basicConstraints,
];

/** Lists the features of the certificate that a renewal would lack, or that no argument may ask for. */
function lossesOf(fields: asn1.TBSCertificate, parameters: CertificateParameters): string[] {
  const subject = [...fields.subject].flatMap((part) => [...part]).filter(({ value }) => value.toString());
  const kept = subjectFields.filter(({ parameter }) => parameters[parameter]);
  const names = findExtension(fields, asn1.id_ce_subjectAltName, asn1.SubjectAlternativeName) ?? [];
  const purposes = findExtension(fields, asn1.id_ce_extKeyUsage, asn1.ExtendedKeyUsage) ?? [];
  const constraints = findExtension(fields, asn1.id_ce_basicConstraints, asn1.BasicConstraints);
  const { alternative_names = [], extended_key_usage = [] } = parameters;
  const repeats = (list: string[]) => new Set(list).size < list.length;

  return textsThatApply({
    "no subject": subject.length === 0 && needsSubject(parameters),
    "a street address, postal code, serial number or e-mail address in its subject": subject.length > kept.length,
    "a subject field that is too long": kept.some(
      ({ parameter }) => (parameters[parameter]?.length ?? 0) > subjectLimits[parameter],
    ),
    "a name that is no host name, IP address, URI or e-mail address":
      names.length > alternative_names.length || !alternative_names.every(parseAlternativeName),
    "a name or a usage twice": repeats(alternative_names) || repeats(extended_key_usage),
    "an extended usage that extended_key_usage does not offer": purposes.length > extended_key_usage.length,
    "a max_path_length": constraints?.pathLenConstraint !== undefined,
    "an extension that no argument gives":
      fields.extensions?.some(({ extnID }) => !knownExtensions.includes(extnID)) === true,
  }).map((loss) => `Its certificate has ${loss}, so it could not be renewed as it is. ${importByHand}`);
}

/** Lists the lesser ways in which a renewal will differ. */
function changesOf(fields: asn1.TBSCertificate, parameters: CertificateParameters): string[] {
  const has = (id: string) => fields.extensions?.some(({ extnID }) => extnID === id) === true;
  const order = [...fields.subject].flatMap((part) =>
    part.filter(({ value }) => value.toString()).map(({ type }) => type),
  );
  const ourOrder = subjectFields.filter(({ parameter }) => parameters[parameter]);
  const gainedUsages = parameters.key_usage ? [] : defaultKeyUsage(parameters);
  const consequence = parameters.is_ca ? ", which its clients must trust first" : "";
  return textsThatApply({
    [`The tls provider renews with the same key. Its next version will have a new one${consequence}.`]: true,
    [`Its next subject will be in the order ${ourOrder.map(({ parameter }) => parameter).join(", ")}.`]: ourOrder.some(
      ({ id }, place) => id !== order[place],
    ),
    [`Unless CredHub issues it, its next version will have the key usages ${gainedUsages.join(", ")}.`]:
      gainedUsages.length > 0,
    "Its next version will have the key identifiers that this one lacks.":
      !has(asn1.id_ce_subjectKeyIdentifier) || !has(asn1.id_ce_authorityKeyIdentifier),
  });
}

function scheduleOf(generator: Instance, certificate: X509Certificate): Translation {
  const hours = Math.round((Date.parse(certificate.validTo) - Date.parse(certificate.validFrom)) / hourMilliseconds);
  const window = numberIn(generator, "early_renewal_hours");
  const duration = Math.min(Math.max(Math.ceil(hours / hoursInDay), certificateDays.min), certificateDays.max);
  // The tls provider replaces a certificate that has expired even without a window, which "0h" does here.
  const renew_before = window > 0 && window % hoursInDay === 0 ? `${window / hoursInDay}d` : `${window}h`;
  const isDue = Date.parse(certificate.validTo) - window * hourMilliseconds <= Date.now();
  const isAlwaysDue = window >= Math.min(hours, duration * hoursInDay);
  const faults: string[] = [];
  if (isAlwaysDue) faults.push("Its early_renewal_hours would have it renewed on every run. Lower that, and apply.");
  else if (isDue)
    faults.push("It is due for renewal, which here would replace its key too. Apply the old configuration first.");
  return {
    arguments: { duration, renew_before },
    faults,
    notes: duration * hoursInDay === hours ? [] : [`It lasts ${hours} hours. Its next version will last ${duration}d.`],
  };
}

/** `ca` names the stored CA that is to sign. Without it, the certificate signs itself. */
export function certificateArguments(
  generator: Instance,
  certificate: X509Certificate,
  privateKey: string,
  ca: string | undefined,
): Translation & { parameters: CertificateParameters } {
  // The first plan compares the arguments with these same parameters, and so finds no reason to write.
  const shown = certificateParameters(certificate.toString());
  const isSelfSigned = generator.type === "tls_self_signed_cert";
  const signer = { ca, self_sign: (isSelfSigned && !shown.is_ca) || undefined };
  const parameters = { ...shown, ...signer };
  const { duration, is_ca, key_algorithm, key_length, ...identity } = mapSubject(shown, subjectArgument);
  const key = keyArguments("certificate", shapeOfKey(certificate.publicKey), privateKey);
  const schedule = scheduleOf(generator, certificate);
  const stated = Object.fromEntries(Object.entries(identity).filter(([, value]) => value));
  const fields = parseFields(certificate);
  return {
    parameters,
    arguments: { ...stated, ...key.arguments, ...schedule.arguments, is_ca: is_ca || undefined, ...signer },
    faults: [...lossesOf(fields, parameters), ...key.faults, ...schedule.faults],
    notes: [...key.notes, ...schedule.notes, ...changesOf(fields, parameters)],
  };
}
