import { constants } from "node:fs";
import { cp, readdir, realpath, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Manifest, manifestFile, providerFolder } from "../../bridge/manifest.js";
import { StartFailure } from "../../bridge/provider-process.js";
import type { Outcome } from "../../bridge/schema.js";
import { surveyProvider } from "../../bridge/survey.js";
import { printable, quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { fullAddresses } from "./addresses.js";
import { mirrorFolder, placePackage } from "./install.js";
import { fileDigests, findInstalled, type Installed, lockFile, packageHash, readLockFile } from "./locked-provider.js";
import { executableSuffix, platform } from "./names.js";
import { pluginWriter, writeCodeCaches } from "./plugin-files.js";

export interface Bridged {
  original: string;
  source: string;
  version: string;
  mirror: string;
  folder: string;
  /** This is what a lock file will hold for this platform. */
  hash: string;
  /** The lock file here pins another package at the bridged address and version, so `init` would refuse this one. */
  isLockStale: boolean;
  /** The arguments are written `TYPE.PATH`. */
  added: string[];
  own: string[];
  refused: { argument: string; reason: string }[];
}

/** Hosts search this mirror unprompted, but only for the configuration beside it. */
const localMirror = join("terraform.d", "plugins");

/** Installs the provider that the current folder has locked, with the bridge in front of it. */
export async function installBridge(
  provider: string,
  options: { dir?: string; source?: string; arguments: string[] },
): Promise<Bridged> {
  const locked = await readLockFile();
  const installed = await findInstalled(provider, locked);
  const { version } = installed;
  const original = installed.manifest?.original ?? installed.address;
  const type = basename(original);
  const source =
    options.source?.trim().toLowerCase() ??
    (installed.manifest ? installed.address : `terraform.local/bridged/${type}`);
  const named = fullAddresses(source, type);
  // The package holds one registry's build of the provider, so it must not pose as the other's.
  const addresses = named.includes(original) ? [original] : named;
  // In the user's own mirror, the original address would be taken from every other configuration too.
  const mirror = mirrorFolder(options.dir ?? (named.includes(original) ? localMirror : undefined));
  const folders = addresses.map((address) => join(mirror, address, version, platform));
  // An index says nothing about a schema, but people copy it along with an address.
  const wanted = options.arguments.map((argument) => argument.trim().replace(/\[[^\]]*\]|\.\d+(?=\.)/g, ""));
  const writePlugin = pluginWriter("bridge", `terraform-provider-${type}_v${version}${executableSuffix}`);

  const { outcomes, hash } = await placePackage(mirror, folders, async (fresh) => {
    const digests = await copyProvider(installed, fresh);
    const executable = await programIn(join(fresh, providerFolder), type);
    const survey = await surveyProvider(join(fresh, providerFolder, executable), wanted).catch((error: unknown) => {
      throw error instanceof StartFailure
        ? new UserError(`Cannot bridge ${original}. ${printable(error.message)}`)
        : error;
    });
    for (const argument of wanted) checkWanted(argument, survey.outcomes.get(argument), original);
    const manifest: Manifest = { original, addresses, executable, resources: survey.resources };
    await writeFile(join(fresh, manifestFile), JSON.stringify(manifest));
    await writePlugin(fresh);
    return { outcomes: [...survey.outcomes], hash: packageHash(await fileDigests(fresh, digests)) };
  });
  await writeCodeCaches("bridge", folders);

  const having = (wanted: Outcome) => outcomes.flatMap(([argument, outcome]) => (outcome === wanted ? [argument] : []));
  return {
    original,
    source,
    version,
    mirror,
    folder: folders[0] ?? mirror,
    hash,
    isLockStale: locked.some(
      (one) => addresses.includes(one.address) && one.version === version && !one.hashes.includes(hash),
    ),
    added: having("added"),
    own: having("own"),
    refused: outcomes.flatMap(([argument, outcome]) =>
      typeof outcome === "string" ? [] : [{ argument, reason: outcome.obstacle }],
    ),
  };
}

/** The copy is what is checked, so nothing runs that the lock file does not pin. The result has its files' digests. */
async function copyProvider(
  { address, folder, hashes, manifest }: Installed,
  fresh: string,
): Promise<Map<string, string>> {
  const from = await realpath(manifest ? join(folder, providerFolder) : folder);
  await cp(from, join(fresh, providerFolder), { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE });
  const digests = await fileDigests(fresh);
  const asInstalled = manifest
    ? await fileDigests(folder, digests)
    : new Map([...digests].map(([name, digest]) => [name.slice(providerFolder.length + 1), digest]));
  if (hashes.includes(packageHash(asInstalled))) return digests;
  throw new UserError(
    `The installed ${address} does not match the checksums in ${lockFile}. Run init, and then this again.`,
  );
}

/** Hosts pick a package's program by the same rule. */
async function programIn(folder: string, type: string): Promise<string> {
  const files = (await readdir(folder, { withFileTypes: true })).filter((entry) => entry.isFile());
  const name = files
    .map((file) => file.name)
    .sort()
    .find((file) => new RegExp(`^terraform-provider-${type}($|[_.])`).test(file));
  if (name) return name;
  throw new UserError(
    `The installed package has no file named terraform-provider-${type}. Delete .terraform, and run init.`,
  );
}

function checkWanted(argument: string, outcome: Outcome | undefined, original: string): void {
  if (typeof outcome === "string") return;
  throw new UserError(
    outcome
      ? `${quoted(argument)} can have no twin: ${outcome.obstacle}. Leave it out.`
      : `${quoted(argument)} is no argument of a resource of ${original}. Write the type and the path, without the ` +
          "resource's name, as in aws_lambda_function.environment.variables.",
  );
}
