import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join } from "node:path";
import test from "ava";
import { root, toolsFolder } from "../../scripts/paths.js";
import { copyBuild } from "../support/build.js";
import { run, succeeded, temporaryFolder, withoutShortcuts } from "../support/process.js";
import { consumer, hosts, requiredProviders } from "../support/workspace.js";

const pathOutsideCheckout = process.env.PATH.split(delimiter)
  .filter((folder) => !folder.includes("node_modules/.bin"))
  .join(delimiter);

// npm needs the developer's own settings to reach its registry, but must not find this checkout's tsx on PATH.
const npmEnvironment = {
  ...process.env,
  ...JSON.parse(process.env.CERTIFICATE_VARIABLES ?? "{}"),
  ...withoutShortcuts,
  PATH: pathOutsideCheckout,
};
const npm = (args, cwd) => succeeded(run("npm", args, { cwd, env: npmEnvironment }));

/**
 * This cache lies outside the checkout, and shares the packages that `make` has cached. npm clones into its cache, and
 * a clone below the checkout would find the checkout's node_modules.
 */
function cacheOutsideCheckout() {
  const cache = temporaryFolder();
  mkdirSync(join(cache, "_cacache"));
  for (const part of ["_cacache/content-v2", "_cacache/index-v5"]) {
    const shared = join(toolsFolder, "npm-cache", part);
    mkdirSync(shared, { recursive: true });
    symlinkSync(shared, join(cache, part));
  }
  return cache;
}

/** The copy has the files that a clone would have, together with any uncommitted changes. */
async function freshCheckout() {
  const cwd = temporaryFolder();
  const { stdout } = await succeeded(
    run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root }),
  );
  // git still lists a file whose deletion is not staged.
  for (const path of stdout.split("\0").filter((path) => path && existsSync(join(root, path)))) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    cpSync(join(root, path), join(cwd, path));
  }
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Test"]])
    await succeeded(run("git", args, { cwd }));
  return cwd;
}

/** The given `credhub-tf` installs the plugin, and the hosts must then find it without any CLI configuration. */
async function runMainJob(t, command, cwd) {
  const HOME = temporaryFolder();
  const inProject = (command, args) => succeeded(run(command, args, { cwd, env: { ...withoutShortcuts, HOME } }));
  await inProject(command, ["install"]);

  for (const host of hosts) {
    const value = `canary-for-${host}`;
    mkdirSync(join(cwd, host));
    writeFileSync(join(cwd, "secrets.json"), JSON.stringify({ credentials: [{ name: "/db", type: "value", value }] }));
    writeFileSync(
      join(cwd, host, "main.tf"),
      `${requiredProviders}
data "credhub_value" "db" { name = "/db" }
ephemeral "credhub_value" "db" { cred_id = data.credhub_value.db.id }
${consumer("app", { db: "ephemeral.credhub_value.db.value" })}`,
    );

    await inProject(host, [`-chdir=${host}`, "init"]);
    await inProject(command, [
      "dev-server",
      "--load",
      "secrets.json",
      "--",
      host,
      `-chdir=${host}`,
      "apply",
      "-auto-approve",
    ]);

    t.is(readFileSync(join(cwd, host, "db.received"), "utf8"), value);
    t.false(readFileSync(join(cwd, host, "terraform.tfstate"), "utf8").includes(value));
  }
}

test("the packed package installs elsewhere and runs the main job", async (t) => {
  const [copy, destination] = [temporaryFolder(), temporaryFolder()];
  // Packing in place would rebuild dist/ under the other tests.
  copyBuild(join(copy, "dist"));
  for (const name of ["package.json", "schemas"]) cpSync(join(root, name), join(copy, name), { recursive: true });
  await npm(["pkg", "delete", "scripts.prepare"], copy);
  await npm(["pack", "--pack-destination", destination], copy);
  const project = temporaryFolder();
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');

  await npm(["install", "--prefer-offline", join(destination, readdirSync(destination)[0])], project);

  await runMainJob(t, join(project, "node_modules/.bin/credhub-tf"), project);
});

test("the package installs globally from a git URL and runs the main job", async (t) => {
  const prefix = temporaryFolder();
  const options = ["--global", "--prefix", prefix, "--cache", cacheOutsideCheckout(), "--prefer-offline"];

  await npm(["install", ...options, `git+file://${await freshCheckout()}`], temporaryFolder());

  t.false(lstatSync(join(prefix, "lib/node_modules/terraform-provider-credhub")).isSymbolicLink());
  await runMainJob(t, join(prefix, "bin/credhub-tf"), temporaryFolder());
});
