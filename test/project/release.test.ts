import { createHash } from "node:crypto";
import { createReadStream, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { JsonStrictValidator } from "@cyclonedx/cyclonedx-library/Validation";
import test from "ava";
import { unzipSync, zipSync } from "fflate";
import { root, toolsBin } from "../../scripts/paths.js";
import { platform, pluginFile, version } from "../../src/hosts/install/names.js";
import { canaryConfiguration } from "../support/encryption.js";
import { loopbackCertificate, tlsServer } from "../support/fault-proxy.js";
import { onEachHost } from "../support/matrix.js";
import { run, succeeded, temporaryFolder, withoutShortcuts } from "../support/process.js";
import { devServer } from "../support/stores.js";
import { consumer, hosts, mirrorOf, requiredProviders } from "../support/workspace.js";

const [out, bin, unpacked] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
const prefix = `terraform-provider-credhub_${version}`;
const otherPlatform = "plan9_arm";
const PATH = [unpacked, bin].join(delimiter);

const release = (...args) => run(process.execPath, ["--import=tsx", "scripts/release.ts", ...args], { cwd: root });
const text = (...path) => readFileSync(join(...path), "utf8");
const offered = () => JSON.parse(text(out, `mirror/terraform.local/local/credhub/${version}.json`)).archives;
const otherArchive = () => zipSync({ [pluginFile]: Buffer.from("for another platform") });

let built;

test.before(async () => {
  writeFileSync(join(out, `${prefix}_${otherPlatform}.zip`), otherArchive());
  built = await succeeded(release("--out", out, "--uncompressed"));
  for (const [name, data] of Object.entries(
    unzipSync(readFileSync(join(out, `credhub-tf_${version}_${platform}.zip`))),
  ))
    writeFileSync(join(unpacked, name), data, { mode: 0o755 });
  for (const host of hosts) symlinkSync(join(toolsBin, host), join(bin, host));
  symlinkSync("/bin/sh", join(bin, "sh"));
});

/** The machine has the two hosts, a shell and the released CLI, but no Node. */
function machine(hcl, variables = {}) {
  const cwd = temporaryFolder();
  const env = { ...withoutShortcuts, PATH, HOME: temporaryFolder(), TF_CLI_ARGS: "-no-color", ...variables };
  writeFileSync(join(cwd, "main.tf"), hcl);
  return { cwd, must: (command, ...args) => succeeded(run(command, args, { cwd, env })) };
}

async function networkMirror(t) {
  const { url } = await tlsServer(t, (request, response) => {
    const path = join(out, "mirror", request.url);
    if (!existsSync(path)) return response.writeHead(404).end();
    response.setHeader("content-type", path.endsWith(".json") ? "application/json" : "application/zip");
    createReadStream(path).pipe(response);
  });
  const folder = temporaryFolder();
  const env = { SSL_CERT_FILE: join(folder, "ca.pem"), TF_CLI_CONFIG_FILE: join(folder, "cli.tfrc") };
  writeFileSync(env.SSL_CERT_FILE, (await loopbackCertificate()).certificate);
  writeFileSync(env.TF_CLI_CONFIG_FILE, `provider_installation {\n  network_mirror { url = "${url}/" }\n}\n`);
  return { url: `${url}/`, env };
}

onEachHost("without Node, the plugin comes from the network mirror and runs the main job", async (t, host) => {
  const { cwd, must } = machine(
    `${requiredProviders}
data "credhub_value" "db" { name = "/db" }
ephemeral "credhub_value" "db" { cred_id = data.credhub_value.db.id }
${consumer("app", { db: "ephemeral.credhub_value.db.value" })}`,
    (await networkMirror(t)).env,
  );
  const credentials = [{ name: "/db", type: "value", value: "canary-of-the-release" }];
  writeFileSync(join(cwd, "secrets.json"), JSON.stringify({ credentials }));

  await must("sh", "-c", "! command -v node");
  await must(host, "init");
  await must("credhub-tf", "dev-server", "--load", "secrets.json", "--", host, "apply", "-auto-approve");

  t.is(text(cwd, "db.received"), "canary-of-the-release");
  t.notRegex(text(cwd, "terraform.tfstate"), /canary/);
});

onEachHost("a lock made from the mirror covers each platform, and accepts the CLI's own install", async (t, host) => {
  const { url, env } = await networkMirror(t);
  const { cwd, must } = machine(requiredProviders, { SSL_CERT_FILE: env.SSL_CERT_FILE });

  await must(host, "providers", "lock", `-net-mirror=${url}`, `-platform=${platform}`, `-platform=${otherPlatform}`);
  await must("credhub-tf", "install", "--dir", "plugins");
  await must(host, "init", "-plugin-dir=plugins", "-lockfile=readonly");

  for (const one of [platform, otherPlatform])
    t.true(text(cwd, ".terraform.lock.hcl").includes(`"${offered()[one].hashes[0]}"`));
});

test("without Node, exec makes OpenTofu call the executable as its key provider", async (t) => {
  const { cwd, must } = machine(canaryConfiguration(), (await devServer(t)).environment);
  const exec = (...args) => must("credhub-tf", "exec", "--name", "/state-key", "--", "tofu", ...args);

  await must("credhub-tf", "key", "init", "--name", "/state-key");
  await exec("apply", "-auto-approve");

  t.notRegex(text(cwd, "terraform.tfstate"), /canary/);
  t.is((await exec("output", "-raw", "secret")).stdout, "canary-in-state");
});

test("without Node, the executable bridges a provider, and plain tofu runs it", async (t) => {
  const requiring = (source) => `terraform {\nrequired_providers {\nlocal = { source = "${source}" }\n}\n}\n`;
  const { cwd, must } = machine(requiring("hashicorp/local"));
  await must("tofu", "init", `-plugin-dir=${mirrorOf("hashicorp/local")}`);

  const { source, hash } = JSON.parse((await must("credhub-tf", "bridge", "hashicorp/local", "--json")).stdout);
  const file =
    'resource "local_sensitive_file" "a" {\nfilename = "a"\ncontent_wo = "canary"\ncontent_wo_version = 1\n}';
  writeFileSync(join(cwd, "main.tf"), requiring(source) + file);
  await must("tofu", "init");
  await must("tofu", "apply", "-auto-approve");

  t.is(text(cwd, "a"), "canary");
  t.notRegex(text(cwd, "terraform.tfstate"), /canary/);
  t.true(text(cwd, ".terraform.lock.hcl").includes(hash));
});

test("the CLI stays the CLI when it inherits a host's cookie", async (t) => {
  const TF_PLUGIN_MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
  const { output } = await machine("", { TF_PLUGIN_MAGIC_COOKIE }).must("credhub-tf", "--version");
  t.is(output, `${version}\n`);
});

test("V8 accepts the executable's code caches", async (t) => {
  const script = join(temporaryFolder(), "report.cjs");
  writeFileSync(
    script,
    `const vm = require("node:vm");
vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options);
    if (options.cachedData) console.error(this.cachedDataRejected ? "rejected" : "accepted");
  }
};`,
  );
  const { stderr } = await machine("", { NODE_OPTIONS: `--require ${script}` }).must("credhub-tf", "--version");
  t.regex(stderr, /^(accepted\n)+$/);
});

test("a build warns unless its Node is the one that releases ship", (t) => {
  const wanted = text(root, ".github/release-node-version").trim();
  t.is(built.stderr.includes(`build with Node ${wanted}`), process.versions.node !== wanted);
});

test("the provider's checksums cover its archives and the manifest, and the CLI has its own", (t) => {
  const sum = (file) =>
    createHash("sha256")
      .update(readFileSync(join(out, file)))
      .digest("hex");
  const lines = (...files) => files.map((file) => `${sum(file)}  ${file}\n`).join("");
  const archives = [platform, otherPlatform].map((one) => `${prefix}_${one}.zip`);

  t.is(text(out, `${prefix}_SHA256SUMS`), lines(...archives, `${prefix}_manifest.json`));
  t.is(text(out, `credhub-tf_${version}_SHA256SUMS`), lines(`credhub-tf_${version}_${platform}.zip`));
  t.is(offered()[platform].hashes[1], `zh:${sum(archives[0])}`);
  t.deepEqual(JSON.parse(text(out, `${prefix}_manifest.json`)), {
    version: 1,
    metadata: { protocol_versions: ["6.0"] },
  });
});

test("a second build, in another time zone and with another umask, gives the same bytes", async (t) => {
  const again = temporaryFolder();
  const command = [
    process.execPath,
    "--import=tsx",
    "scripts/release.ts",
    "archives",
    "--uncompressed",
    "--out",
    again,
  ];
  const env = { TZ: "Asia/Tokyo", HOME: temporaryFolder() };
  await succeeded(run("sh", ["-c", 'umask 077 && exec "$@"', "sh", ...command], { cwd: root, env }));

  const same = (file) => readFileSync(join(again, file)).equals(readFileSync(join(out, file)));
  t.deepEqual(readdirSync(again).map(same), [true, true]);
});

test("the archives and the npm package carry the licences of what they bundle", (t) => {
  const released = text(unpacked, "THIRD-PARTY-LICENSES.txt");
  for (const licences of [released, text(root, "dist/THIRD-PARTY-LICENSES.txt")]) {
    t.regex(licences, /^@grpc\/grpc-js \d.*\n=+\n\nApache License/m);
    t.regex(licences, /^commander \d/m);
    t.notRegex(licences, /^ava \d/m);
  }
  t.regex(released, /^Node\.js \d/m);
  t.is(text(unpacked, "LICENSE.txt"), text(root, "LICENSE"));
});

test("both archives carry one SBOM, which is valid CycloneDX and names no machine or host", async (t) => {
  const sbom = text(unpacked, "sbom.cdx.json");
  const filter = ({ name }) => name === "sbom.cdx.json";
  const ofProvider = unzipSync(readFileSync(join(out, `${prefix}_${platform}.zip`)), { filter })["sbom.cdx.json"];
  const validator = new JsonStrictValidator("1.6");

  t.is(Buffer.from(ofProvider).toString(), sbom);
  t.is(await validator.validate(sbom), null);
  t.not(await validator.validate(sbom.replace('"MIT"', '"No-Such-Licence"')), null);
  for (const foreign of [root, tmpdir(), "node_modules", "://", "registry"]) t.false(sbom.includes(foreign), foreign);
});

test("the SBOM lists Node and the bundled packages, with their versions and licences", (t) => {
  const { metadata, components } = JSON.parse(text(unpacked, "sbom.cdx.json"));
  const { devDependencies: pinned } = JSON.parse(text(root, "package.json"));
  const licences = new Map(components.map(({ purl, licenses: [one] }) => [purl, one?.license?.id ?? one?.expression]));
  const withLicenceText = text(unpacked, "THIRD-PARTY-LICENSES.txt").matchAll(/^={80}\n(\S+ \d\S+)\n={80}$/gm);

  t.is(metadata.component.purl, `pkg:npm/terraform-provider-credhub@${version}`);
  t.is(licences.get(`pkg:generic/node@${process.versions.node}`), "MIT");
  t.is(licences.get(`pkg:npm/%40grpc/grpc-js@${pinned["@grpc/grpc-js"]}`), "Apache-2.0");
  // ssh2 is loaded on demand, and declares its licence in npm's old form.
  t.is(licences.get(`pkg:npm/ssh2@${pinned.ssh2}`), "MIT");
  t.deepEqual(
    [...licences].filter(([, licence]) => !licence),
    [],
  );
  // esbuild only builds the project. The others are dependencies of bundled packages, which the build leaves out.
  t.deepEqual(
    components.filter(({ name }) => ["esbuild", "axios", "cpu-features"].includes(name)),
    [],
  );
  t.deepEqual(
    components.map(({ name, version }) => `${name} ${version}`),
    [...withLicenceText].map(([, title]) => title.replace("Node.js", "node")),
  );
});

test("assembling lists every version under the given source, and drops a stale signature", async (t) => {
  const folder = temporaryFolder();
  for (const one of ["1.0.0", "1.1.0-rc1"])
    writeFileSync(join(folder, `terraform-provider-credhub_${one}_${otherPlatform}.zip`), otherArchive());
  const signature = join(folder, "terraform-provider-credhub_1.0.0_SHA256SUMS.sig");
  writeFileSync(signature, "stale");

  await succeeded(release("assemble", "--out", folder, "--source", "example.com/team/credhub"));

  t.deepEqual(JSON.parse(text(folder, "mirror/example.com/team/credhub/index.json")), {
    versions: { "1.0.0": {}, "1.1.0-rc1": {} },
  });
  t.false(existsSync(signature));
});

test("assembling an empty folder is refused", async (t) => {
  const folder = temporaryFolder();
  const { status, stderr } = await release("assemble", "--out", folder);
  t.is(status, 1);
  t.regex(stderr, /holds no archive/);
  t.deepEqual(readdirSync(folder), []);
});
