// Importing this file makes RSA keys cheap in this process. Finding two primes takes a third of a second, so
// each new prime is paired with every earlier one. The keys are valid and all different, but anyone can factor them.
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { promisify } from "node:util";

const exponent = 65537n;

async function* primePairs(bits) {
  const primes = [];
  while (true) {
    const prime = await promisify(crypto.generatePrime)(bits, { bigint: true });
    // The exponent would have no inverse.
    if (prime % exponent === 1n) continue;
    for (const earlier of primes) yield [prime, earlier];
    primes.push(prime);
  }
}

function inverse(value, modulus) {
  let [remainder, nextRemainder, factor, nextFactor] = [modulus, value, 0n, 1n];
  while (nextRemainder !== 0n) {
    const quotient = remainder / nextRemainder;
    [remainder, nextRemainder] = [nextRemainder, remainder - quotient * nextRemainder];
    [factor, nextFactor] = [nextFactor, factor - quotient * nextFactor];
  }
  return (factor + modulus) % modulus;
}

function base64url(number) {
  const hex = number.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, "hex").toString("base64url");
}

const pairsByLength = new Map();

async function rsaKeyPair(modulusLength) {
  if (!pairsByLength.has(modulusLength)) pairsByLength.set(modulusLength, primePairs(modulusLength / 2));
  const [p, q] = (await pairsByLength.get(modulusLength).next()).value;
  const d = inverse(exponent, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: exponent, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const fields = Object.entries(numbers).map(([name, number]) => [name, base64url(number)]);
  const privateKey = crypto.createPrivateKey({ format: "jwk", key: { kty: "RSA", ...Object.fromEntries(fields) } });
  return { privateKey, publicKey: crypto.createPublicKey(privateKey) };
}

const { generateKeyPair } = crypto;
crypto.generateKeyPair = Object.assign((...args) => generateKeyPair(...args), {
  [promisify.custom]: async (type, options) =>
    type === "rsa" ? rsaKeyPair(options.modulusLength) : promisify(generateKeyPair)(type, options),
});
syncBuiltinESMExports();
