import type { Json } from "../secrets/json.js";

/** A refusal is sent with the status and the `error` text that CredHub would answer with. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly description?: string,
  ) {
    super(message);
  }

  get body(): Json | undefined {
    if (!this.message) return undefined;
    return this.description ? { error: this.message, error_description: this.description } : { error: this.message };
  }
}

const update = "Please update and retry your request.";
const validate = "Please validate your input and retry your request.";
const incomplete = "The request could not be completed";
const hidden = (thing: string) =>
  `${incomplete} because the ${thing} does not exist or you do not have sufficient authorization.`;
const badSlash = (noun: string) =>
  `A credential ${noun} cannot end with a '/' character or contain '//'. Credential ${noun}s should be in the form of /[path]/[name] or [path]/[name]. ${update}`;
const badCharacter = (noun: string) =>
  `Credential ${noun}s may only include alpha, numeric, hyphen, underscore, and forward-slash characters. ${update}`;
const staticallySet = (type: string) =>
  `The ${type} could not be regenerated because the value was statically set. Only generated ${type}s may be regenerated.`;
const invalid = (message: string) => new ApiError(400, message);

/** Clients have no error codes to go by, so these texts are part of the wire format. */
export const errors = {
  // Requests
  malformed: () =>
    invalid(
      "The request could not be fulfilled because the request path or body did not meet expectation. Please check the documentation for required formatting and retry your request.",
    ),
  unknownKey: (key: string, status: number) =>
    new ApiError(
      status,
      `The request includes an unrecognized parameter '${key}'. Please update or remove this parameter and retry your request.`,
    ),
  contentType: () => invalid("The provided content type is not supported"),
  missingQuery: (name: string) => invalid(`The query parameter ${name} is required for this request.`),
  invalidQuery: (name: string) => invalid(`The query parameter ${name} was not valid for this request.`),
  currentAndVersions: () =>
    invalid("The query parameters current and versions cannot be provided in the same request."),
  tooLarge: () => new ApiError(413, "Value exceeds the maximum size."),
  readOnly: () => new ApiError(503, "Service Unavailable. Credhub is currently in read only mode."),
  notImitated: (route: string) =>
    new ApiError(501, `The dev server does not imitate CredHub's ${route}. Use a real CredHub for it.`),
  internal: () => new ApiError(500, "An application error occurred. Please contact your CredHub administrator."),

  // Access
  anonymous: () => new ApiError(401, "access_denied", "Full authentication is required to access this resource"),
  invalidToken: () =>
    new ApiError(401, "invalid_token", "The token is malformed, has expired or was issued by another server."),
  expiredToken: () => new ApiError(401, "access_token_expired", "Access token expired"),
  remoteAddress: () => new ApiError(401, "The request was send from an invalid IP address."),
  missingScope: () => new ApiError(403, ""),
  notFound: () => new ApiError(404, hidden("credential")),
  forbidden: () => new ApiError(403, hidden("credential")),
  caNotFound: () => new ApiError(404, hidden("CA")),

  // Names and values
  missingName: () => invalid(`A credential name must be provided. ${validate}`),
  nameCharacter: () => invalid(badCharacter("name")),
  nameSlash: () => invalid(badSlash("name")),
  nameLength: () => invalid(`${incomplete}. The credential name cannot exceed 1024 characters`),
  metadataLength: () => invalid(`${incomplete}. The credential metadata cannot exceed 7000 characters`),
  setType: () =>
    new ApiError(
      422,
      "The request does not include a valid type. Valid values include 'value', 'json', 'password', 'user', 'certificate', 'ssh' and 'rsa'.",
    ),
  typeChange: () =>
    invalid(
      "The credential type cannot be modified. Please delete the credential if you wish to create it with a different type.",
    ),
  missingValue: () =>
    invalid("A non-empty value must be specified for the credential. Please validate and retry your request."),
  missingPassword: () =>
    invalid("A password value must be specified for the credential. Please validate and retry your request."),
  missingKeys: () => invalid(`At least one key value must be set. ${validate}`),

  // Setting a certificate
  missingCertificate: () => invalid("You must provide a certificate."),
  certificateLength: () =>
    invalid("The provided certificate value is too long. Certificate lengths must be less than 7000 characters."),
  invalidCertificate: () => invalid("The provided certificate value is not a valid X509 certificate."),
  invalidCa: () => invalid("The provided CA value is not a valid X509 certificate authority."),
  caAndCaName: () => invalid(`Only one of the values 'ca_name' and 'ca' may be provided. ${update}`),
  notSignedBy: (key: "ca" | "ca_name") =>
    invalid(`The provided certificate was not signed by the CA specified in the '${key}' property.`),
  malformedKey: () => invalid("Private key is malformed."),
  mismatchedKey: () => invalid("The provided certificate does not match the private key."),

  // Generating
  generateType: (action: "generate" | "regenerate") =>
    invalid(
      `The request does not include a valid type. Valid values for ${action} include 'password', 'user', 'certificate', 'ssh' and 'rsa'.`,
    ),
  cannotGenerate: () =>
    invalid("Credentials of this type cannot be generated. Please adjust the credential type and retry your request."),
  overwriteAndMode: () => invalid(`The parameters overwrite and mode cannot be combined. ${update}`),
  noCharacters: () => invalid(`The combination of parameters in the request is not allowed. ${validate}`),
  keyLength: () => invalid("The provided key length is not supported. Valid values include '2048', '3072' and '4096'."),
  missingParameters: () => invalid("This request must include a value for 'parameters'."),
  missingSubject: () =>
    invalid(
      `At least one subject value, such as common name or organization, must be defined to generate the certificate. ${update}`,
    ),
  parameterLength: (name: string, limit: number) =>
    invalid(`${incomplete} because the ${name} is too long. The max length for ${name} is ${limit} characters.`),
  missingSigner: () =>
    invalid(`You must specify a signing CA or indicate self-signing when generating a certificate. ${update}`),
  caAndSelfSign: () => invalid(`The parameters 'ca' and 'self-sign' cannot be used in combination. ${update}`),
  duration: () =>
    invalid("Invalid duration specified. The supported duration values are whole numbers between 1-3650."),
  alternativeName: () =>
    invalid(
      "A provided alternative name is not a valid hostname or IP address. Please update this value and retry your request.",
    ),
  usage: (kind: string, usage: string, known: readonly string[]) =>
    invalid(
      `The provided ${kind} '${usage}' is not supported. Valid values include '${known.slice(0, -1).join("', '")}' and '${known.at(-1)}'.`,
    ),
  notACa: () =>
    invalid(
      "The requested certificate cannot be signed by the given CA because the given CA is not a certificate authority. A certificate must contain the extension 'Certificate Authority: YES' to be used to sign other certificates.",
    ),
  caWithoutKey: () => invalid("The specified CA object does not have an associated private key."),
  staticValue: (type: "password" | "user") => invalid(staticallySet(type)),
  staticCertificate: () =>
    invalid(
      "The credential could not be regenerated because the certificate was statically set and is not self-signed or is invalid.",
    ),
  missingSignedBy: () => invalid(`You must specify a signing CA. ${update}`),

  // Certificate versions
  secondTransitional: () => invalid("The maximum number of transitional versions for a given CA is 1."),
  lastVersion: () => invalid("The minimum number of versions for a Certificate is 1."),
  foreignVersion: () =>
    invalid(
      `${incomplete} because the specified version does not exist or does not belong to the specified credential.`,
    ),

  // Permissions
  permissionHidden: () => new ApiError(404, hidden("permission")),
  permissionAbsent: () => new ApiError(404, "The request includes a permission that does not exist."),
  permissionExists: () =>
    new ApiError(
      409,
      "A permission entry for this actor and path already exists. Please use PUT to update the permission entry.",
    ),
  ownPermission: () =>
    invalid(
      "Modification of access control for the authenticated user is not allowed. Please contact an administrator.",
    ),
  permissionMismatch: () => invalid("The permission guid does not match the provided actor and path."),
  operation: () =>
    new ApiError(
      422,
      "The provided operation is not supported. Valid values include read, write, delete, read_acl, and write_acl.",
    ),
  missingOperations: () => invalid(`At least one operation must be provided. ${validate}`),
  missingActor: () => invalid(`You must specify an actor. ${validate}`),
  missingPath: () => invalid(`You must specify a path. ${validate}`),
  pathCharacter: () => invalid(badCharacter("path")),
  pathSlash: () => invalid(badSlash("path")),
};
