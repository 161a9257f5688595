// ava calls this in each test process, which then runs the test file's compiled copy. @ava/typescript does the same,
// but loading that package takes longer than many test files do.
const { join, relative } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const root = join(__dirname, "..");

module.exports = async () => {
  const { default: test } = await import("ava");
  const source = relative(root, fileURLToPath(test.meta.file));
  // ava goes on to require the source file, whose tests are declared by then.
  require.extensions[".ts"] = () => {};
  await import(pathToFileURL(join(root, "compiled", source.replace(/\.ts$/, ".js"))).href);
};
