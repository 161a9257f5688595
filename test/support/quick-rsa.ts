// Importing this file makes RSA keys cheap in this process. Finding two primes takes up to a second, so each new prime
// is paired with every earlier one of the run. The keys are valid and all different, but anyone can factor them.
import crypto from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { oncePerRun, runFolder } from "./once-per-run.js";

const exponent = 65537n;

async function newPrime(bits) {
  const prime = await promisify(crypto.generatePrime)(bits, { bigint: true });
  // With this remainder, the exponent would have no inverse.
  return prime % exponent === 1n ? newPrime(bits) : prime;
}

async function sharedPrime(bits, index) {
  const write = async (folder) => writeFileSync(join(folder, "prime"), String(await newPrime(bits)));
  return BigInt(readFileSync(join(await oncePerRun(`prime-${bits}-${index}`, write), "prime"), "utf8"));
}

/** The count starts at 0 and is shared by all processes of the run, so no number is given twice. */
function nextNumber(counter) {
  const folder = join(runFolder, counter);
  mkdirSync(folder, { recursive: true });
  let number = readdirSync(folder).length;
  // Only the process that really made the folder gets its path back.
  while (!mkdirSync(join(folder, String(number)), { recursive: true })) number++;
  return number;
}

/** The pairs are taken in the order (1, 0), (2, 0), (2, 1), (3, 0) and so on. */
function unusedPrimePair(bits) {
  let [larger, smaller] = [1, nextNumber(`pairs-${bits}`)];
  while (smaller >= larger) smaller -= larger++;
  return Promise.all([sharedPrime(bits, larger), sharedPrime(bits, smaller)]);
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

async function rsaKeyPair(modulusLength) {
  const [p, q] = await unusedPrimePair(modulusLength / 2);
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
