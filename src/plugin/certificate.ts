import { generateKeyPairSync, randomBytes, sign } from "node:crypto";

// The certificate is encoded here because an X.509 library would add 80 ms to each of a plan's three starts.

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const objectId = (hex: string) => der(0x06, Buffer.from(hex, "hex"));
const text = (tag: number, value: string) => der(tag, Buffer.from(value));

export interface PluginCertificate {
  der: Buffer;
  cert: string;
  key: string;
}

/** The certificate is self-signed, for `localhost`. Its key lives in this process only, so it needs no expiry. */
export function createPluginCertificate(): PluginCertificate {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = sequence(objectId("2a8648ce3d040302"));
  const commonName = sequence(der(0x31, sequence(objectId("550403"), text(0x0c, "localhost"))));
  const alternativeName = sequence(objectId("551d11"), der(0x04, sequence(text(0x82, "localhost"))));
  const version3 = der(0xa0, der(0x02, Buffer.from([2])));
  const positiveSerial = der(0x02, Buffer.from([1]), randomBytes(15));
  const validity = sequence(text(0x17, "000101000000Z"), text(0x18, "99991231235959Z"));

  const signed = sequence(
    version3,
    positiveSerial,
    ecdsaWithSha256,
    commonName,
    validity,
    commonName,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(alternativeName)),
  );
  const certificate = sequence(
    signed,
    ecdsaWithSha256,
    der(0x03, Buffer.from([0]), sign("sha256", signed, privateKey)),
  );
  return {
    der: certificate,
    cert: `-----BEGIN CERTIFICATE-----\n${certificate.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: "sec1", format: "pem" }).toString(),
  };
}
