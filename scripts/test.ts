// All arguments go to ava, whose output is followed by one plain line that counts the passes and failures.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { root } from "./paths.js";

const ava = spawn(join(root, "node_modules/.bin/ava"), process.argv.slice(2), {
  stdio: ["ignore", "pipe", "inherit"],
});
let output = "";
ava.stdout.setEncoding("utf8").on("data", (text: string) => {
  output += text;
  process.stdout.write(text);
});
await once(ava, "close");

const lines = stripVTControlCharacters(output).split("\n");
// ava's own summary leaves out the passed tests as soon as one has failed.
const passed = lines.filter((line) => /^ {2}[✔√] /.test(line)).length;
const summary = lines.slice(-12).join("\n");
const count = (pattern: string) => Number(new RegExp(`^ +(\\d+) ${pattern}`, "m").exec(summary)?.[1] ?? 0);
const failures = [
  "tests? failed",
  "hooks? failed",
  "uncaught exception",
  "unhandled rejection",
  "tests? remained pending",
];
console.log(`${passed} passed, ${failures.map(count).reduce((sum, n) => sum + n)} failed`);
process.exitCode = ava.exitCode ?? 1;
