import type { X509Certificate } from "node:crypto";
import * as asn1 from "@peculiar/asn1-x509";
import { parseAlternativeName } from "../../secrets/generators/alternative-name.js";
import { shapeOfKey } from "../../secrets/key-shape.js";
import { type CertificateParameters, certificateDays } from "../../secrets/recipe.js";
import { mapSubject, subjectArgument, subjectLimits } from "../../secrets/subject-text.js";
import { certificateParameters, findExtension, parseFields, subjectFields } from "../../secrets/x509.js";
import { type Instance, numberIn } from "../state.js";
import { keyArguments } from "./key-arguments.js";
import type { Translation } from "./successor.js";

const hoursInDay = 24;
const hourMilliseconds = 3_600_000;

/** A loss is a feature of the certificate that a renewal would lack, or that no argument may ask for. */
function lossesOf(certificate: X509Certificate, parameters: CertificateParameters): string[] {
  const fields = parseFields(certificate);
  const subject = [...fields.subject].flatMap((part) => [...part]).filter(({ value }) => value.toString());
  const kept = subjectFields.filter(({ parameter }) => parameters[parameter]);
  const names = findExtension(fields, asn1.id_ce_subjectAltName, asn1.SubjectAlternativeName) ?? [];
  const purposes = findExtension(fields, asn1.id_ce_extKeyUsage, asn1.ExtendedKeyUsage) ?? [];
  const constraints = findExtension(fields, asn1.id_ce_basicConstraints, asn1.BasicConstraints);
  const { alternative_names = [], extended_key_usage = [] } = parameters;
  const repeats = (list: string[]) => new Set(list).size < list.length;

  return Object.entries({
    "no subject": subject.length === 0,
    "a street address, postal code, serial number or e-mail address in its subject": subject.length > kept.length,
    "a subject field that is too long": kept.some(
      ({ parameter }) => (parameters[parameter]?.length ?? 0) > subjectLimits[parameter],
    ),
    "a URI among its names": names.length > alternative_names.length,
    "a name that is no host name or IP address": !alternative_names.every(parseAlternativeName),
    "a name or a usage twice": repeats(alternative_names) || repeats(extended_key_usage),
    "an extended usage that extended_key_usage does not offer": purposes.length > extended_key_usage.length,
    "a max_path_length": constraints?.pathLenConstraint !== undefined,
  }).flatMap(([loss, applies]) =>
    applies ? [`Its certificate has ${loss}, so it could not be renewed as it is.`] : [],
  );
}

function scheduleOf(generator: Instance, certificate: X509Certificate): Translation {
  const [hours, window] = [numberIn(generator, "validity_period_hours"), numberIn(generator, "early_renewal_hours")];
  const duration = Math.min(Math.max(Math.ceil(hours / hoursInDay), certificateDays.min), certificateDays.max);
  // The tls provider replaces a certificate that has expired even without a window, which "0h" does here.
  const renew_before = window > 0 && window % hoursInDay === 0 ? `${window / hoursInDay}d` : `${window}h`;
  const isDue = Date.parse(certificate.validTo) - window * hourMilliseconds <= Date.now();
  const isAlwaysDue = window >= Math.min(hours, duration * hoursInDay);
  const faults: string[] = [];
  if (isAlwaysDue) faults.push("Its early_renewal_hours would have it renewed on every run.");
  else if (isDue)
    faults.push("It is due for renewal, which here would replace its key too. Apply the old configuration first.");
  return {
    arguments: { duration, renew_before },
    faults,
    notes: duration * hoursInDay === hours ? [] : [`It lasts ${hours} hours. Its next version will last ${duration}d.`],
  };
}

/** The translation leaves out who signs the certificate, so the caller has to add that. */
export function certificateArguments(
  generator: Instance,
  certificate: X509Certificate,
  privateKey: string,
): Translation {
  // The first plan compares the arguments with these same parameters, and so finds no reason to write.
  const parameters = certificateParameters(certificate.toString());
  const { duration, is_ca, key_algorithm, key_length, ...identity } = mapSubject(parameters, subjectArgument);
  const key = keyArguments("certificate", shapeOfKey(certificate.publicKey), privateKey);
  const schedule = scheduleOf(generator, certificate);
  const stated = Object.fromEntries(Object.entries(identity).filter(([, value]) => value));
  return {
    arguments: { ...stated, ...key.arguments, ...schedule.arguments, is_ca: is_ca || undefined },
    faults: [...lossesOf(certificate, parameters), ...key.faults, ...schedule.faults],
    notes: [...key.notes, ...schedule.notes],
  };
}
