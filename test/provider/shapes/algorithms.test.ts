import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect, createServer } from "node:tls";
import test from "ava";
import { rotateSecret } from "../../../src/rotation/rotate.js";
import { keyAlgorithms } from "../../../src/secrets/recipe.js";
import { secretAt } from "../../support/managed.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { run, succeeded, temporaryFolder } from "../../support/process.js";
import { vaultFixture } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const forEachAlgorithm = `for_each = toset(${JSON.stringify(keyAlgorithms)})`;

function saved(content) {
  const path = join(temporaryFolder(), "file");
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}

/** `check` runs after the creation, after a rotation that states no algorithm, and after `credhub-tf rotate`. */
async function throughRotations(t, host, backend, hcl, names, check) {
  const ws = await workspace(host, backend.environment, hcl("key_algorithm = each.key"));
  await ws.apply();
  await check();
  ws.configure(hcl('rotation_triggers = { n = "1" }'));
  await ws.apply();
  await check();
  for (const name of names) await rotateSecret(secretAt(backend.store, name), () => ({ step() {}, done() {} }));
  await check();
  for (const name of names) t.is(await backend.versionCount(name), 3);
  t.notRegex(ws.read("terraform.tfstate"), /PRIVATE KEY/);
}

onEachHostAndStore(
  "SSH keys of each algorithm and ruled passwords stay so through rotations",
  async (t, host, backend) => {
    const { root, value } = backend;
    const rules = 'override_special = "+\'"\n min_upper = 3\n min_lower = 2\n min_numeric = 12\n min_special = 13';
    const hcl = (argument) => `
resource "credhub_ssh" "it" {
  ${forEachAlgorithm}
  name        = "${root}/\${each.key}"
  ssh_comment = "ops team"
  ${argument}
}
resource "credhub_user" "it" {
  name              = "${root}/user"
  username          = "app"
  rotation_triggers = { key = credhub_ssh.it["rsa"].id }
  ${rules}
}`;
    const types = ["ssh-rsa", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ssh-ed25519"];
    const names = [...keyAlgorithms, "user"].map((last) => `${root}/${last}`);

    await throughRotations(t, host, backend, hcl, names, async () => {
      for (const [index, type] of types.entries()) {
        const { public_key, private_key } = await value(names[index]);
        const path = saved(private_key);
        writeFileSync(`${path}.pub`, public_key);
        const { stdout } = await succeeded(run("ssh-keygen", ["-y", "-f", path]));
        t.is(public_key, `${type} ${stdout.trim().split(" ")[1]} ops team`);
        // Printing the public key never uses the private number, while a signature does.
        const signature = await succeeded(run("ssh-keygen", ["-Y", "sign", "-n", "t", "-f", path], { input: "a" }));
        const check = ["-Y", "check-novalidate", "-n", "t", "-s", saved(signature.stdout)];
        await succeeded(run("ssh-keygen", check, { input: "a" }));
      }
      const { username, password } = await value(`${root}/user`);
      const counts = [/[A-Z]/g, /[a-z]/g, /\d/g, /[+']/g].map((members) => password.match(members)?.length);
      t.deepEqual([username, password.length, ...counts], ["app", 30, 3, 2, 12, 13]);
    });
  },
);

async function handshake({ certificate, private_key }, ca) {
  const identity = { cert: certificate, key: private_key, ca };
  const server = createServer({ ...identity, requestCert: true }, (socket) => socket.end("hello"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    return await text(connect({ ...identity, host: "127.0.0.1", port: server.address().port }));
  } finally {
    server.close();
  }
}

test("vault: a CA of each algorithm signs leaves of each, which OpenSSL and TLS accept through rotations", async (t) => {
  const backend = await vaultFixture.open(t);
  const { root, value } = backend;
  const pairs = keyAlgorithms.flatMap((signer) => keyAlgorithms.map((algorithm) => ({ signer, algorithm })));
  const hcl = (argument) => `
resource "credhub_certificate" "ca" {
  ${forEachAlgorithm}
  name        = "${root}/\${each.key}"
  common_name = each.key
  is_ca       = true
  key_usage   = ["key_cert_sign"]
  ${argument}
}
${keyAlgorithms
  .map(
    (signer) => `
resource "credhub_certificate" "by-${signer}" {
  ${forEachAlgorithm}
  name              = "${root}/${signer}/\${each.key}"
  ca                = credhub_certificate.ca["${signer}"].name
  common_name       = "leaf"
  alternative_names = ["127.0.0.1"]
  ${argument}
}`,
  )
  .join("")}`;
  const kinds = { rsa: "rsa", "ecdsa-p256": "prime256v1", "ecdsa-p384": "secp384r1", ed25519: "ed25519" };
  function kindOf(pem) {
    const { asymmetricKeyType, asymmetricKeyDetails } = new X509Certificate(pem).publicKey;
    return asymmetricKeyDetails.namedCurve ?? asymmetricKeyType;
  }
  const leaves = pairs.map(({ signer, algorithm }) => `${root}/${signer}/${algorithm}`);

  await throughRotations(t, "tofu", backend, hcl, leaves, async () => {
    for (const signer of keyAlgorithms) {
      const { certificate: ca } = await value(`${root}/${signer}`);
      const signed = await Promise.all(keyAlgorithms.map((algorithm) => value(`${root}/${signer}/${algorithm}`)));
      const files = signed.map(({ certificate }) => saved(certificate));
      await succeeded(run("openssl", ["verify", "-x509_strict", "-check_ss_sig", "-CAfile", saved(ca), ...files]));
      t.is(kindOf(ca), kinds[signer]);
      t.deepEqual(
        signed.map(({ certificate }) => kindOf(certificate)),
        Object.values(kinds),
      );
      for (const leaf of signed) t.is(await handshake(leaf, ca), "hello");
    }
  });
});
