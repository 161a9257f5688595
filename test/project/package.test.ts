import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { copyBuild } from "../support/build.js";
import { run, succeeded, temporaryFolder } from "../support/process.js";
import { consumer, hosts, requiredProviders } from "../support/workspace.js";

// npm needs the developer's own settings to reach its registry.
const npm = (args, cwd) => succeeded(run("npm", args, { cwd, env: process.env }));

/** The project's files as a clone would have them, uncommitted changes included. */
async function freshCheckout() {
  const cwd = temporaryFolder();
  const { stdout } = await succeeded(
    run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root }),
  );
  for (const path of stdout.split("\0").filter(Boolean)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    cpSync(join(root, path), join(cwd, path));
  }
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Test"]])
    await succeeded(run("git", args, { cwd }));
  return cwd;
}

/** Installs the package, then the plugin, and runs the main job with no CLI configuration. */
async function installAndRun(t, specifier) {
  const [cwd, HOME] = [temporaryFolder(), temporaryFolder()];
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  await npm(["install", "--prefer-offline", specifier], cwd);
  const inProject = (command, args) => succeeded(run(command, args, { cwd, env: { HOME } }));
  const command = join(cwd, "node_modules/.bin/credhub-tf");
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
  await installAndRun(t, join(destination, readdirSync(destination)[0]));
});

test("the package installs from a git URL and runs the main job", async (t) => {
  await installAndRun(t, `git+file://${await freshCheckout()}`);
});
