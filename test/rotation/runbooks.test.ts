import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cliPath, root as project } from "../../scripts/paths.js";
import { holdsSecret } from "../support/leaks.js";
import { onEachStore } from "../support/matrix.js";
import { startPostgres } from "../support/postgres.js";
import { cli, run, succeeded, until } from "../support/process.js";
import { daysLater, mirrorOf, workspace } from "../support/workspace.js";

const read = (path) => readFileSync(join(project, path), "utf8");
const scriptsOf = (page) => [...read(`docs/guides/${page}`).matchAll(/^```sh\n(.*?)\n```/gms)].map(([, text]) => text);

/** Beside the example's role there is a user with two logins, and a map with a copy of the role's password. */
const estate = `${read("examples/database-password/main.tf")}
resource "credhub_generic" "settings" {
  name            = "\${var.folder}/app/settings"
  type            = "json"
  data_json_wo    = { url = "postgres://app:\${ephemeral.credhub_password.app.password}@db/app" }
  data_wo_version = credhub_password.app.revision
}

resource "credhub_user" "reports" {
  name      = "\${var.folder}/reports/user"
  usernames = ["reports_a", "reports_b"]
}
ephemeral "credhub_user" "reports" {
  for_each = credhub_user.reports.logins
  cred_id  = each.value.id
}
resource "postgresql_role" "reports" {
  for_each            = credhub_user.reports.logins
  name                = each.key
  login               = true
  password_wo         = ephemeral.credhub_user.reports[each.key].password
  password_wo_version = each.value.revision
}
resource "credhub_promotion" "reports" {
  cred_id    = credhub_user.reports.id
  depends_on = [postgresql_role.reports]
}`;

/** Asks Vault itself for every version below the folder, after undeleting all that can be. */
async function namesHolding({ vault }, folder, passwords) {
  const names = new Set();
  for (const key of (await vault.api("GET", `secret/metadata/${folder}?list=true`)).data.keys) {
    const path = `${folder}${key}`;
    if (key.endsWith("/")) {
      for (const name of await namesHolding({ vault }, path, passwords)) names.add(name);
      continue;
    }
    const lives = Object.entries((await vault.api("GET", `secret/metadata/${path}`)).data.versions);
    await vault.api("POST", `secret/undelete/${path}`, { versions: lives.map(([version]) => Number(version)) });
    for (const [version] of lives.filter(([, { destroyed }]) => !destroyed)) {
      const text = JSON.stringify(await vault.api("GET", `secret/data/${path}?version=${version}`));
      if (passwords.some((password) => holdsSecret(text, password))) names.add(path.replace(/^[^/]+\//, ""));
    }
  }
  return [...names].sort();
}

onEachStore("the runbooks' own commands end a leak, and catch a rotation that fails", async (t, backend) => {
  const { root, value, environment } = backend;
  const postgres = await startPostgres(t);
  const variables = { ...environment, ...postgres.environment, TF_VAR_folder: root, FOLDER: root, CLI: cliPath };
  const mirrors = [mirrorOf("cyrilgdn/postgresql")];
  const ws = await workspace("tofu", variables, estate, { requirements: "", mirrors });
  const shell = (script, more) =>
    run("bash", ["-c", `credhub-tf() { node "$CLI" "$@"; }\n${script}`], {
      cwd: ws.folder,
      env: { ...ws.env, ...more },
    });
  const published = async () => [await value(`${root}/db/password`), (await value(`${root}/reports/user`)).password];
  async function rolesAccepting(passwords) {
    const roles = [];
    for (const role of ["app", "reports_a", "reports_b"])
      for (const password of passwords) if (await postgres.accepts(role, password)) roles.push(role);
    return roles;
  }

  await ws.apply();
  const leaked = await published();
  t.deepEqual(await rolesAccepting(leaked), ["app", "reports_a", "reports_b"]);
  if (backend.vault)
    t.deepEqual(await namesHolding(backend, `${backend.folder}/`, leaked), [
      "app/settings",
      "db/password",
      "reports/user",
    ]);

  // The runbook notes the time in whole seconds.
  const nextSecond = Math.floor(Date.now() / 1000 + 1) * 1000;
  await until(() => Date.now() >= nextSecond);
  const runbook = scriptsOf("leak.md")
    .join("\n")
    .replace(/^FOLDER=\S+/, "");
  const { output } = await succeeded(shell(`set -euo pipefail\n${runbook}`, { TF_CLI_ARGS_apply: "-auto-approve" }));

  t.regex(output, /still hold a copy.*\n.*\n +\S+\/app\/settings +url +previous/);
  t.deepEqual(await rolesAccepting(leaked), []);
  const current = await published();
  t.deepEqual(await rolesAccepting(current), ["app", "reports_a"]);
  for (const password of [...leaked, ...current]) t.false(holdsSecret(output, password));
  t.regex((await cli(["rollback", `${root}/db/password`], { env: environment })).stderr, /no earlier value/);
  if (backend.vault) t.deepEqual(await namesHolding(backend, `${backend.folder}/`, leaked), []);

  const [pullRequest, daily] = scriptsOf("ci.md");
  const { text } = await succeeded(shell(`(${pullRequest}\n) && (${daily}\n)`));
  t.regex(text, /No changes\..*None of the 3 secrets matches/);
  await postgres.stop();
  const failing = await shell(daily, daysLater(91));
  t.is(failing.status, 1);
  t.regex(failing.stdout, /db\/password .* overdue by/);
});
