import type { KeyShape } from "../../secrets/key-shape.js";
import { keyAlgorithms, keyLengths } from "../../secrets/recipe.js";
import type { Translation } from "./successor.js";

type KeyedType = "rsa" | "ssh" | "certificate";

/** The result is the PEM label under which this provider would write the next private key. */
function labelOfNextKey(type: KeyedType, { algorithm }: KeyShape): string {
  if (algorithm === "rsa") return "RSA PRIVATE KEY";
  if (type === "ssh") return "OPENSSH PRIVATE KEY";
  return algorithm === "ed25519" ? "PRIVATE KEY" : "EC PRIVATE KEY";
}

function faultOf(type: KeyedType, { algorithm, bits }: KeyShape): string | undefined {
  if (!algorithm) return `Its key is of none of the algorithms ${keyAlgorithms.join(", ")}.`;
  if (algorithm === "rsa" && !keyLengths.some((allowed) => allowed === bits))
    return `Its key has ${bits} bits, and only ${keyLengths.join(", ")} can be generated.`;
  if (algorithm !== "rsa" && type === "rsa")
    return "Only an RSA key pair can be generated as PEM. Store its public_key_openssh in place of public_key_pem.";
  return undefined;
}

/** `privateKey` is the key as the store holds it. It serves only to warn if the next key will be in another format. */
export function keyArguments(type: KeyedType, shape: KeyShape | undefined, privateKey: string): Translation {
  if (!shape) return { arguments: {}, faults: ["Its key cannot be parsed."], notes: [] };
  const fault = faultOf(type, shape);
  const label = labelOfNextKey(type, shape);
  const keepsFormat = privateKey.includes(`-----BEGIN ${label}-----`);
  return {
    arguments: shape.algorithm === "rsa" ? { key_length: shape.bits } : { key_algorithm: shape.algorithm },
    faults: fault ? [fault] : [],
    notes: keepsFormat ? [] : [`Its next private key will be in another format, which starts "BEGIN ${label}".`],
  };
}
