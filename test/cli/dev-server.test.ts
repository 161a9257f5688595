import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { cliPath } from "../../scripts/paths.js";
import { cli, run, start, temporaryFolder } from "../support/process.js";
import { connect } from "../support/stores.js";

function fileWith(content) {
  const path = join(temporaryFolder(), "secrets.json");
  writeFileSync(path, content);
  return path;
}

const document = '{"credentials":[\r\n{"name":"/db","type":"value","value":"canary"}]}\r\n';

test("its export lines let a shell reach it, also with a file from a Windows editor", async (t) => {
  const server = start(process.execPath, [cliPath, "dev-server", "--load", fileWith(`\uFEFF${document}`)]);
  t.teardown(() => server.child.kill());
  const [lines] = await server.printed(/^unset .*END CERTIFICATE-----\n'\n/ms);
  const shell = await run("sh", ["-c", `${lines}node -p 'JSON.stringify(process.env)'`], {
    env: { CREDHUB_USERNAME: "stale" },
  });

  const store = await connect(t, JSON.parse(shell.stdout));

  t.is((await store.read("/db")).value.reveal(), "canary");
  server.child.kill("SIGINT");
  const { status, stderr } = await server.finished;
  t.is(status, 0);
  t.regex(stderr, /for development only/);
});

test("it passes on a command's exit status, with new credentials each time", async (t) => {
  const once = () => cli(["dev-server", "--", "sh", "-c", "echo $CREDHUB_SECRET; exit 7"]);
  const [first, second] = [await once(), await once()];
  t.is(first.status, 7);
  t.not(first.stdout, second.stdout);
});

test("bad input names its cause, and never a value", async (t) => {
  const cases = [
    [["--port", "http"], /from 0 to 65535/],
    [["--load", "absent.json"], /Cannot read "absent.json" \(ENOENT\)/],
    [["--load", fileWith(Buffer.from(`\uFEFF${document}`, "utf16le"))], /not UTF-8/],
    [["--load", fileWith(document.slice(0, -6))], /not valid JSON/],
    [["--", "no-such-program"], /Cannot run "no-such-program"/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = await cli(["dev-server", ...args]);
    t.is(status, 1);
    t.regex(stderr, message);
    t.false(stderr.includes("canary"));
  }
});
