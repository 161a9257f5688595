import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { remake } from "../../scripts/remake.js";
import { temporaryFolder } from "../support/process.js";

/** The project's one step copies each source into a folder that lies among the sources. */
function project() {
  const folder = temporaryFolder();
  const path = (name) => join(folder, "src", name);
  const copy = async () => {
    const sources = readdirSync(path(""));
    mkdirSync(path("out"));
    for (const name of sources) writeFileSync(path(`out/${name}`), readFileSync(path(name)));
  };
  mkdirSync(path(""));
  writeFileSync(path("a"), "one");

  /** The result says whether the step ran. */
  async function build(after = () => {}) {
    let ran = false;
    const run = async () => {
      ran = true;
      await copy();
      after();
    };
    await remake(folder, { name: "copy", inputs: ["src"], outputs: ["src/out"], run });
    return ran;
  }
  return { path, build };
}

const changes = {
  "an edited input": (path) => writeFileSync(path("a"), "two"),
  "a new input": (path) => writeFileSync(path("b"), ""),
  "a renamed input": (path) => renameSync(path("a"), path("b")),
  "an edited output": (path) => writeFileSync(path("out/a"), "two"),
  "a stray output": (path) => writeFileSync(path("out/b"), ""),
  "a deleted output": (path) => rmSync(path("out"), { recursive: true }),
};

for (const [title, change] of Object.entries(changes)) {
  test(`a build step is skipped until there is ${title}`, async (t) => {
    const { path, build } = project();
    t.deepEqual([await build(), await build()], [true, false]);
    change(path);
    t.deepEqual([await build(), await build()], [true, false]);
  });
}

test("a step that failed, or whose input changed while it ran, runs again", async (t) => {
  const { path, build } = project();
  const fail = () => {
    throw new Error("failed");
  };
  await t.throwsAsync(build(fail), { message: "failed" });
  t.true(await build(() => writeFileSync(path("a"), "two")));
  t.true(await build());
});
