// The demo, the tests and the benchmark run real tools, which this script links into .tools/bin.
// Usage: tools.ts [NAME...]
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { toolsBin, toolsFolder } from "./paths.js";

interface Tool {
  /** The conda-forge package is installed at exactly `version`. A copy on PATH may also be newer. */
  package: string;
  version: string;
  /** A copy on PATH is asked for its version with this argument. Without one, only the package will do. */
  versionArgument?: string;
  /** The link points to this path in the package's folder. By default it points to the program of the tool's name. */
  target?: string;
  /** A tool that `make test` does not need is installed only when it is asked for by name. */
  isOptional?: boolean;
}

const optionalProvider = (type: string, version: string) => ({
  [`${type}-provider`]: { package: `terraform-provider-${type}`, version, target: "plugins", isOptional: true },
});

const tools: Record<string, Tool> = {
  tofu: { package: "opentofu", version: "1.11.5", versionArgument: "version" },
  terraform: { package: "terraform", version: "1.15.5", versionArgument: "version" },
  terragrunt: { package: "terragrunt", version: "1.0.6", versionArgument: "--version" },
  vault: { package: "vault", version: "2.0.1", versionArgument: "version" },
  "vault-provider": { package: "terraform-provider-vault", version: "5.9.0", target: "plugins" },
  "random-provider": { package: "terraform-provider-random", version: "3.9.0", target: "plugins" },
  "tls-provider": { package: "terraform-provider-tls", version: "4.3.0", target: "plugins" },
  "kubernetes-provider": { package: "terraform-provider-kubernetes", version: "3.1.0", target: "plugins" },
  "local-provider": { package: "terraform-provider-local", version: "2.9.0", target: "plugins" },
  actionlint: { package: "actionlint", version: "1.7.12", versionArgument: "-version" },
  postgresql: { package: "postgresql", version: "17.6", target: "bin" },
  "postgresql-provider": { package: "terraform-provider-postgresql", version: "1.26.0", target: "plugins" },
  weed: { package: "seaweedfs", version: "4.18" },
  "older-tofu": { package: "opentofu", version: "1.9.1", target: "bin" },
  "older-terraform": { package: "terraform", version: "1.9.8", target: "bin" },
  "newest-node": { package: "nodejs", version: "26.10.0", target: "bin" },
  "lts-node": { package: "nodejs", version: "24.16.0", target: "bin", isOptional: true },
  moto: { package: "moto", version: "5.1.22", target: "bin/moto_server", isOptional: true },
  ...optionalProvider("aws", "6.46.0"),
  ...optionalProvider("azurerm", "4.74.0"),
  ...optionalProvider("google", "7.33.0"),
  ...optionalProvider("grafana", "4.29.0"),
  ...optionalProvider("helm", "3.1.2"),
  ...optionalProvider("keycloak", "5.7.0"),
  ...optionalProvider("restapi", "3.0.0"),
};

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function onPath(program: string): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => folder && folder !== toolsBin);
  return folders.map((folder) => join(folder, program)).filter(existsSync);
}

function isRecent(path: string, { version, versionArgument }: Tool): boolean {
  if (!versionArgument) return false;
  const env = { ...process.env, CHECKPOINT_DISABLE: "1", HOME: join(toolsFolder, "home") };
  const found = /\d+\.\d+\.\d+/.exec(spawnSync(path, [versionArgument], { env, encoding: "utf8" }).stdout ?? "")?.[0];
  return found !== undefined && found.localeCompare(version, "en", { numeric: true }) >= 0;
}

function fromConda(name: string, tool: Tool): string {
  const prefix = join(toolsFolder, `${tool.package}-${tool.version}`);
  const target = join(prefix, tool.target ?? join("bin", name));
  if (existsSync(target)) return target;
  const [manager] = ["micromamba", "mamba", "conda"].flatMap(onPath);
  if (!manager) {
    fail(
      `${tool.package} ${tool.version} is needed. Install micromamba, mamba or conda, which can fetch it${tool.versionArgument ? `, or put ${name} ${tool.version} or newer on PATH` : ""}.`,
    );
  }
  console.error(`Installing ${tool.package} ${tool.version} from conda-forge into .tools`);
  const userSettings = join(homedir(), ".condarc");
  // These managers record every environment in the home folder, so they get one of their own.
  const env = {
    ...(existsSync(userSettings) ? { CONDARC: userSettings } : {}),
    ...process.env,
    HOME: join(toolsFolder, "home"),
    MAMBA_ROOT_PREFIX: join(toolsFolder, "mamba"),
    CONDA_PKGS_DIRS: join(toolsFolder, "packages"),
  };
  rmSync(prefix, { recursive: true, force: true });
  const args = ["create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge"];
  const { status } = spawnSync(manager, [...args, `${tool.package}=${tool.version}`], {
    env,
    stdio: ["ignore", "ignore", "inherit"],
  });
  if (status !== 0) fail(`Could not install ${tool.package}. See the error above.`);
  return target;
}

mkdirSync(toolsBin, { recursive: true });
mkdirSync(join(toolsFolder, "home"), { recursive: true });
const forTests = Object.keys(tools).filter((name) => !tools[name]?.isOptional);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : forTests;
for (const name of wanted) {
  const tool = tools[name] ?? fail(`No such tool: ${name}`);
  const path = onPath(name).find((candidate) => isRecent(candidate, tool)) ?? fromConda(name, tool);
  rmSync(join(toolsBin, name), { force: true });
  symlinkSync(path, join(toolsBin, name));
}
