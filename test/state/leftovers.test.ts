import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { Keyring } from "../../src/encryption/keyring.js";
import { findLeftovers } from "../../src/state/leftovers.js";
import { keyKinds } from "../support/encryption.js";
import { temporaryFolder } from "../support/process.js";

// No user can list these paths, whereas root reads a folder whatever its mode.
const unlistable = {
  "a link to itself": (path) => symlinkSync(path, path),
  "a link to nothing": (path) => symlinkSync(`${path}-gone`, path),
  "a file": (path) => writeFileSync(path, ""),
};

for (const [kind, create] of Object.entries(unlistable)) {
  test(`a plaintext state is still named when terraform.tfstate.d is ${kind}`, async (t) => {
    const { store, keyName } = await keyKinds.credhub(t);
    const { primary } = new Keyring(store, { primary: { kind: "name", name: keyName }, readable: [], restored: false });
    const folder = temporaryFolder();
    const file = join(folder, "errored.tfstate");
    writeFileSync(file, JSON.stringify({ version: 4, serial: 1, lineage: "a", outputs: {}, resources: [] }));
    create(join(folder, "terraform.tfstate.d"));

    const found = await findLeftovers([folder], primary, await primary.newDataKey());

    t.is(found.length, 1);
    t.like(found[0], { file, status: "plaintext" });
  });
}
