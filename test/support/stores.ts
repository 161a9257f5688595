import "./shortcuts.js";
import { randomUUID } from "node:crypto";
import { startDevServer } from "../../src/dev-server/server.js";
import { parseJson } from "../../src/secrets/json.js";
import { Plaintext } from "../../src/secrets/plaintext.js";
import { orMissing } from "../../src/stores/errors.js";
import { openStore } from "../../src/stores/factory.js";
import { Environment } from "../../src/stores/setting-sources.js";
import { cleanEnvironment } from "./process.js";
import { rawCredhub } from "./raw-credhub.js";
import { sharedVault } from "./vault.js";

export async function connect(t, variables, args = {}, lifetime = {}) {
  const environment = new Environment({ HOME: cleanEnvironment.HOME, ...variables });
  const store = await openStore(args, { signal: new AbortController().signal, ...lifetime }, environment);
  t.teardown(() => store.server.close());
  return store;
}

export const credential = (type, value) => ({ type, value: new Plaintext(value) });

/** A test gets a folder of its own in `root`, and ways to change the store behind the provider's back. */
async function access(t, environment, root) {
  const store = await connect(t, environment);
  async function writing(name, metadata, write) {
    const version = await write({ replaces: (await orMissing(store.read(name)))?.id ?? null, metadata });
    if (metadata) await store.setMetadata?.(name, metadata);
    return version;
  }
  const set = (name, type, value, metadata = null) =>
    writing(name, metadata, (options) => store.write(name, credential(type, value), options));
  return {
    environment,
    root,
    store,
    set,
    setJson: (name, text) => set(name, "json", parseJson(text)),
    generate: (name, type, parameters = {}, metadata = null) =>
      writing(name, metadata, (options) => store.generator.generate(name, { type, parameters }, options)),
    value: async (name) => (await store.read(name)).value.reveal(),
    versionCount: async (name) => (await orMissing(store.history(name)))?.length ?? 0,
    /** Lists what can be read below the root, besides the trash and its records. */
    async liveNames() {
      const names = (await store.list(root)).filter((name) => !/\.credhub-tf-(.*trash|record)$/.test(name));
      const versions = await Promise.all(names.map((name) => orMissing(store.read(name))));
      return names.filter((_, index) => versions[index]);
    },
  };
}

/** A test that steers the server or counts its requests needs the dev server, even if a real CredHub is configured. */
export async function devServer(t, options = {}) {
  const requests = [];
  const server = await startDevServer({
    // Most real servers have this on.
    concatenateCas: true,
    onRequest: ({ method, url }) => requests.push(`${method} ${url}`),
    ...options,
  });
  t.teardown(() => server.close());
  const as = (id, grants) => ({
    ...server.environment,
    CREDHUB_CLIENT: id,
    CREDHUB_SECRET: server.addClient(id, grants).secret,
  });
  return { server, requests, as, ...(await access(t, server.environment, "/test")) };
}

async function realCredhub(t) {
  const names = Object.keys(process.env).filter((name) => name.startsWith("CREDHUB_TEST_"));
  const environment = Object.fromEntries(names.map((name) => [name.replace("_TEST", ""), process.env[name]]));
  const opened = await access(t, environment, `/credhub-tf-test/${randomUUID()}`);
  t.teardown(async () => {
    // The store would refuse to delete a state key.
    const api = await rawCredhub(environment);
    for (const name of await opened.store.list(opened.root))
      await api("DELETE", `/api/v1/data?${new URLSearchParams({ name })}`);
  });
  return opened;
}

export const credhubFixture = { name: "credhub", open: process.env.CREDHUB_TEST_SERVER ? realCredhub : devServer };

export const vaultFixture = {
  name: "vault",
  async open(t) {
    const vault = await sharedVault();
    const folder = randomUUID();
    return { vault, folder, ...(await access(t, vault.environment, `/secret/${folder}`)) };
  },
};

export const fixtures = [credhubFixture, vaultFixture];
