import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root as project } from "../../scripts/paths.js";
import { onEachHostAndStore } from "../support/matrix.js";
import { run, succeeded, temporaryFolder } from "../support/process.js";
import { daysLater, workspace } from "../support/workspace.js";

function example(name, host, { root, environment }) {
  const hcl = readFileSync(join(project, "examples", name, "main.tf"), "utf8");
  return workspace(host, { ...environment, TF_VAR_folder: root }, hcl, { requirements: "" });
}

const apply = ["apply", "-auto-approve"];

onEachHostAndStore("the old and the new password are both accepted during a changeover", async (t, host, backend) => {
  const ws = await example("changeover", host, backend);
  const current = () => backend.value(`${backend.root}/api/password`);
  const accepted = async () => (await backend.value(`${backend.root}/api/accepted`)).passwords;

  await ws.apply();
  const first = await current();
  t.deepEqual(await accepted(), [first]);
  await ws.must(apply, daysLater(31));
  t.deepEqual(await accepted(), [await current(), first]);
  await ws.apply("-var=accept_previous=false");
  t.deepEqual(await accepted(), [await current()]);
});

onEachHostAndStore("a CA and its leaves are reissued in one apply", async (t, host, backend) => {
  const ws = await example("ca-with-leaves", host, backend);
  await ws.apply();
  const first = ws.outputs().ca_certificate;

  ws.configure(ws.read("main.tf").replace("Example CA", "Example CA 2"));
  await ws.apply();

  const { ca_certificate, certificates } = ws.outputs();
  t.not(ca_certificate, first);
  for (const name of ["api", "web"])
    t.true(new X509Certificate(certificates[name]).verify(new X509Certificate(ca_certificate).publicKey));
  t.false((await ws.plan()).hasChanges);
});

test("the demo shows a rotation and leaves the home folder alone", async (t) => {
  const HOME = temporaryFolder();
  const { stdout } = await succeeded(
    run(join(project, "node_modules/.bin/tsx"), ["scripts/demo.ts"], { cwd: project, env: { HOME } }),
  );

  t.is(stdout.match(/^ok {2}/gm).length, 3);
  t.deepEqual(readdirSync(HOME), []);
});
