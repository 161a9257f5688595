// @ts-check
// npm runs this script as its `prepare` step. It is plain JavaScript, because it may have to install tsx first.
//
// To install from a git URL, npm clones the project and starts a second npm in the clone, to fetch what the build
// needs. The first npm then runs `prepare` and packs the clone. With --global, the second npm inherits that flag. So
// it fetches nothing, and links the temporary clone into the global folder. This script corrects both mistakes.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { env } = process;
const isGlobal = env.npm_config_global === "true" || env.npm_config_location === "global";
// npm sets this variable for the second npm alone. `npm install --global .` lacks it, and must keep its link.
const isSecondNpm = env._PACOTE_NO_PREPARE_ !== undefined && env.INIT_CWD === process.cwd();

/** @param {string[]} args */
function npm(...args) {
  return execFileSync(process.execPath, [env.npm_execpath ?? "", ...args], { encoding: "utf8" }).trim();
}

/** The first npm unpacks into this folder. Through a link, the files would land in the clone, which it then deletes. */
function restoreGlobalFolder() {
  const folder = join(npm("root", "--global"), env.npm_package_name ?? "");
  if (!existsSync(folder) || realpathSync(folder) !== realpathSync(".")) return;
  unlinkSync(folder);
  mkdirSync(folder);
}

if (isGlobal && isSecondNpm) {
  restoreGlobalFolder();
  npm("ci", "--global=false", "--location=project", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
} else {
  execFileSync(process.execPath, ["--import=tsx", "scripts/build.ts"], { stdio: "inherit" });
}
