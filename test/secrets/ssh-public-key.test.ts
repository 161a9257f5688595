import test from "ava";
import ssh2 from "ssh2";
import {
  encodeSshFields,
  formatSshLine,
  parseSshKeys,
  parseSshLine,
  rsaBitsOfSshKey,
} from "../../src/secrets/ssh-public-key.js";

const generated = (type, options) => ssh2.utils.generateKeyPairSync(type, { ...options, comment: "ops team" }).public;
const [rsa, ecdsa] = [generated("rsa", { bits: 1024 }), generated("ecdsa", { bits: 256 })];

test("another library's keys are read, in a file with CRLF and remarks, and are written back the same", (t) => {
  const keys = parseSshKeys(`# our keys\r\n${rsa}\r\n\r\n  ${ecdsa}\r\n`);

  t.deepEqual(keys.map(formatSshLine), [rsa, ecdsa]);
  t.deepEqual(keys.map(rsaBitsOfSshKey), [1024, undefined]);
  for (const { blob, fields } of keys) t.deepEqual(encodeSshFields(fields), blob);
});

test("a blob with more or less than a public key of the stated type is no key", (t) => {
  const key = parseSshLine(rsa);
  const changes = [
    { blob: encodeSshFields([...key.fields, Buffer.from("a private exponent")]) },
    { blob: Buffer.concat([key.blob, Buffer.from("trailing bytes")]) },
    { blob: key.blob.subarray(0, -1) },
    { type: "ecdsa-sha2-nistp256" },
  ];
  for (const change of changes) t.deepEqual(parseSshKeys(formatSshLine({ ...key, ...change })), []);
});
