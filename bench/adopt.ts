import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { generateCertificate } from "../src/secrets/generators/certificate.js";
import { Plaintext } from "../src/secrets/plaintext.js";
import { readEach } from "../src/stores/bulk.js";
import { Environment } from "../src/stores/setting-sources.js";
import { withStore } from "../src/stores/with-store.js";
import { measureCommand } from "./command.js";

const secrets = 2000;

/** `data` is a secret's map. `generators` holds the attributes of the resources that generate it, by their type. */
interface Sample {
  data: Record<string, string>;
  generators: Record<string, object>;
}

type Issued = Awaited<ReturnType<typeof generateCertificate>>;

const randomText = () => randomBytes(18).toString("base64url");

function password(key: string, others: Record<string, string> = {}): Sample {
  const result = randomText();
  const random_password = { result, length: result.length, special: true, bcrypt_hash: `$2a$10$${randomText()}` };
  return { data: { [key]: result, ...others }, generators: { random_password } };
}

function certificate({ certificate, private_key, ca }: Issued): Sample {
  const isRoot = certificate === ca;
  const signed = { cert_pem: certificate, ca_cert_pem: ca, validity_period_hours: 720 };
  return {
    data: isRoot ? { certificate, private_key } : { "tls.crt": certificate, "tls.key": private_key, "ca.crt": ca },
    generators: {
      tls_private_key: { private_key_pem: private_key },
      [isRoot ? "tls_self_signed_cert" : "tls_locally_signed_cert"]: signed,
    },
  };
}

/** In every ten secrets, four are a password alone, three a password in a map, two supplied and one a certificate. */
async function sampleAt(index: number, authority: Issued): Promise<Sample> {
  if (index === 0) return certificate(authority);
  if (index % 10 > 5) return password("password");
  if (index % 10 > 2) return password("token", { host: "db.example.com", api_key: randomText() });
  if (index % 10 > 0) return { data: { api_key: randomText() }, generators: {} };
  const signer = { certificate: authority.certificate, privateKey: authority.private_key };
  return certificate(await generateCertificate({ common_name: `host-${index}`, key_algorithm: "ecdsa-p256" }, signer));
}

/** The built command runs once against a real Vault. The target is 15 s. */
export async function benchmarkAdopt(folder: string, variables: Record<string, string>) {
  const authority = await generateCertificate({ common_name: "Bench CA", is_ca: true });
  const indexes = Array.from({ length: secrets }, (_, index) => index);
  const resources = await withStore(
    (store) =>
      readEach(indexes, async (index) => {
        const { data, generators } = await sampleAt(index, authority);
        const name = `adopt/${index}`;
        const credential = { type: "json", value: new Plaintext(data) } as const;
        await store.write(`/secret/${name}`, credential, { replaces: null, metadata: null });
        const blocks = {
          ...generators,
          vault_kv_secret_v2: { mount: "secret", name, data_json: JSON.stringify(data) },
        };
        return Object.entries(blocks).map(([type, attributes]) => ({
          ...{ mode: "managed", type, name: `secret_${index}` },
          instances: [{ attributes }],
        }));
      }),
    new Environment({ HOME: folder, ...variables }),
  );
  const state = { version: 4, serial: 1, lineage: "bench", resources: resources.flat() };
  writeFileSync(join(folder, "estate.tfstate"), JSON.stringify(state, null, 2));

  const { output, status, figures } = await measureCommand(["adopt", "estate.tfstate"], folder, variables, "ignore");
  const imports = output.match(/^import \{/gm)?.length;
  if (status !== 0 || imports !== secrets) throw new Error(`adopt exited with ${status}, after ${imports} imports`);
  return { secrets, resources: state.resources.length, loadAverage: loadavg()[0], ...figures };
}
