import type { SshParameters } from "../recipe.js";
import { encodeSshFields, formatSshLine } from "../ssh-public-key.js";
import { generateRsaKeys, toPkcs1 } from "./rsa.js";

export async function generateSsh(parameters: SshParameters): Promise<{ public_key: string; private_key: string }> {
  const { publicKey, privateKey } = await generateRsaKeys(parameters);
  const { e: exponent = "", n: modulus = "" } = publicKey.export({ format: "jwk" });
  const type = "ssh-rsa";
  const blob = encodeSshFields([Buffer.from(type), positiveInteger(exponent), positiveInteger(modulus)]);
  return {
    public_key: formatSshLine({ type, blob, comment: parameters.ssh_comment ?? "" }),
    private_key: toPkcs1(privateKey),
  };
}

// SSH integers are signed, so a set top bit needs a zero byte before it.
function positiveInteger(base64url: string): Buffer {
  const magnitude = Buffer.from(base64url, "base64url");
  return magnitude.readInt8(0) < 0 ? Buffer.concat([Buffer.of(0), magnitude]) : magnitude;
}
