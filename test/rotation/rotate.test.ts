import test from "ava";
import { keyLengthOf } from "../../src/secrets/inspection.js";
import { certificateParameters } from "../../src/secrets/x509.js";
import { inProcess } from "../support/in-process.js";
import { onEachStore } from "../support/matrix.js";
import { cli, succeeded } from "../support/process.js";
import { devServer } from "../support/stores.js";
import { rotate } from "./harness.js";

onEachStore(
  "a new version keeps the parameters, key length and metadata",
  async (t, { root, generate, store, environment }) => {
    await generate(`${root}/ca`, "certificate", { common_name: "ca", is_ca: true });
    const recipes = {
      password: { length: 12, exclude_upper: true, exclude_lower: true },
      user: { username: "app", length: 41 },
      rsa: { key_length: 3072 },
      ssh: { ssh_comment: "me at host" },
      certificate: { common_name: "web", ca: `${root}/ca`, alternative_names: ["web.example"], duration: 30 },
    };
    const after = {};
    const before = {};
    for (const [type, parameters] of Object.entries(recipes)) {
      before[type] = (await generate(`${root}/${type}`, type, parameters, { owner: "ops" })).value.reveal();
      await rotate(store, `${root}/${type}`);
      const version = await store.read(`${root}/${type}`);
      after[type] = version.value.reveal();
      t.notDeepEqual(after[type], before[type]);
      t.deepEqual(version.metadata, { owner: "ops" });
    }
    const again = await succeeded(cli(["rotate", "--json", `${root}/password`], { env: environment }));

    t.regex(after.password, /^\d{12}$/);
    t.false(again.output.includes((await store.read(`${root}/password`)).value.reveal()));
    t.deepEqual([after.user.username, after.user.password.length], ["app", 41]);
    t.is(keyLengthOf(await store.read(`${root}/rsa`)), 3072);
    t.regex(after.ssh.public_key, / me at host$/);
    t.deepEqual(
      certificateParameters(after.certificate.certificate),
      certificateParameters(before.certificate.certificate),
    );
    t.is(after.certificate.ca, before.certificate.ca);
  },
);

onEachStore("a value that was set by hand is refused", async (t, { root, generate, set, versionCount, store }) => {
  await generate(`${root}/password`, "password");
  const tls = (await generate(`${root}/source`, "certificate", { common_name: "a", is_ca: true })).value.reveal();
  const values = { password: "typed", value: "x", certificate: tls, ssh: { public_key: "ssh-ed25519 AAAA" } };
  for (const [type, value] of Object.entries(values)) {
    await set(`${root}/${type}`, type, value);
    const count = await versionCount(`${root}/${type}`);
    await t.throwsAsync(rotate(store, `${root}/${type}`), { message: /is not known to have been generated/ });
    t.is(await versionCount(`${root}/${type}`), count);
  }
});

test("a state key and a CA in use are each sent to their own command", async (t) => {
  const { generate, environment: env } = await devServer(t);
  await succeeded(inProcess(["key", "init", "--name", "/key"], { env }));
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true });
  await generate("/leaf", "certificate", { common_name: "leaf", ca: "/ca" });

  t.regex((await inProcess(["rotate", "/key"], { env })).stderr, /state encryption key.*key rotate/);
  t.regex((await inProcess(["rotate", "/ca"], { env })).stderr, /Use "credhub-tf rotate-ca"/);
});
