import { Plaintext } from "../../../src/secrets/plaintext.js";
import { loadStore } from "../../../src/stores/factory.js";
import { Environment } from "../../../src/stores/setting-sources.js";
import { withSharedReads } from "../../../src/stores/shared-reads.js";
import { Clock } from "../clock.js";
import { MemoryCredhub } from "./credhub.js";
import { MemoryVault } from "./vault.js";
import { address, listen } from "./wire.js";

const products = { credhub: MemoryCredhub, vault: MemoryVault };
export const flavours = Object.keys(products);

const environmentOf = (flavour, token) => new Environment(products[flavour].variables(address, token));
const openers = {};
for (const flavour of flavours) openers[flavour] = await loadStore({}, environmentOf(flavour, ""));

/** A template shows which members a store has. */
const templates = {};
const readingMethods = new Set(["read", "list", "mount", "config", "capabilities"]);
const unavailable = { status: 503, text: '{"errors":[]}' };

/** A Vault or a CredHub in memory, below the real store code. Any number of runs can open it. */
export class MemoryServer {
  /**
   * Each HTTP request of a run, but for its login, is listed as `{ method, name, changes, request }`. `method` says
   * what the request does:
   * - "read", "list", "mount", "config" and "capabilities" change nothing.
   * - "write" adds a version, "delete" removes a whole secret, and "destroy" removes versions.
   * - Vault also has "setMetadata", "softDelete" and "undelete", and CredHub "setTransitional" and "setPermission".
   * A test's own requests, through `store`, are not listed.
   */
  calls = [];
  /** These hooks run before a run's request reaches the server, and after it has taken effect. They are awaited. */
  beforeCall = () => {};
  afterCall = () => {};
  /** This flag turns true when the fault strikes, and `setFault` clears it. */
  faultStruck = false;
  #fault;
  #store;

  /**
   * `contents` shows what the server holds, with no request: `names()`, `versions()`, `readable()` and `current(name)`.
   * A version is `{ id, name, data, type, value }`, and a secret's newest comes first.
   */
  constructor(flavour, clock = new Clock(), options = {}) {
    this.flavour = flavour;
    this.contents = new products[flavour](clock, options);
  }

  /**
   * Only one fault is set at a time, and a call without an argument clears it.
   * - `on` is the method whose requests are counted, or a test of an entry of `calls`. By default all are counted.
   * - `at` says which of those requests the fault strikes, counted from 1.
   * - `when` says whether it strikes "before" or "after" the request takes effect.
   * - The `kind` "error" fails that request, "outage" fails every later one too, and "interrupt" is Ctrl-C.
   */
  setFault(fault) {
    this.#fault = fault && { at: 1, when: "before", kind: "error", ...fault };
    this.faultStruck = false;
  }

  /** The `variables` lead one run to this server, until `release` is called. The run's `interrupt` aborts its `signal`. */
  admit(run) {
    const { token, release } = listen((request) => this.#serve(request, run));
    return { variables: products[this.flavour].variables(address, token), release };
  }

  /** Each run gets a store of its own, as it does from the factory. */
  open({ signal = new AbortController().signal, interrupt } = {}) {
    const { variables } = this.admit({ signal, interrupt });
    return withSharedReads(openers[this.flavour]({}, new Environment(variables), { signal }));
  }

  /** This store reaches the contents behind the provider's back, free of faults. It remembers nothing between calls. */
  get store() {
    const open = () => {
      const { token, release } = listen((request) => this.contents.answer(request, { isAdministrator: true }));
      const store = openers[this.flavour]({}, environmentOf(this.flavour, token), {
        signal: new AbortController().signal,
      });
      return { store, close: () => [release(), store.server.close()] };
    };
    const afresh = (part, pick) =>
      Object.fromEntries(
        Object.entries(part).map(([key, member]) => {
          if (key === "rules" || key === "server" || !(member instanceof Object)) return [key, member];
          if (typeof member !== "function") return [key, afresh(member, (store) => pick(store)[key])];
          const call = (...args) => {
            const { store, close } = open();
            const result = pick(store)[key](...args);
            // What a call returns at once may be an object that makes requests later.
            return result instanceof Promise ? result.finally(close) : result;
          };
          return [key, call];
        }),
      );
    templates[this.flavour] ??= open().store;
    this.#store ??= afresh(templates[this.flavour], (store) => store);
    return this.#store;
  }

  async #serve(request, { signal, interrupt }) {
    signal.throwIfAborted();
    const described = this.contents.describe(request);
    const call = { ...described, changes: !readingMethods.has(described.method), request };
    this.calls.push(call);
    const fault = this.#faultFor(call);
    if (fault?.when !== "before") {
      await this.beforeCall(call);
      const reply = await this.contents.answer(request, { isAdministrator: false });
      await this.afterCall(call);
      if (!fault) return reply;
    }
    if (fault.kind === "interrupt") interrupt();
    signal.throwIfAborted();
    return unavailable;
  }

  #faultFor(call) {
    const fault = this.#fault;
    if (!fault) return undefined;
    if (this.faultStruck) return fault.kind === "outage" ? { ...fault, when: "before" } : undefined;
    const isCounted = typeof fault.on === "function" ? fault.on(call) : (fault.on ?? call.method) === call.method;
    this.faultStruck = isCounted && --fault.at === 0;
    return this.faultStruck ? fault : undefined;
  }

  /** A test changes and inspects the store with these helpers, which are named as for the real stores. */
  access() {
    const { store, contents } = this;
    async function writing(name, metadata, write) {
      const version = await write({ replaces: contents.current(name)?.id ?? null, metadata });
      if (metadata) await store.setMetadata?.(name, metadata);
      return version;
    }
    const versionsOf = (name) =>
      contents.versions().filter((version) => contents.nameKey(version.name) === contents.nameKey(name));
    return {
      root: "/secret",
      store,
      set: (name, type, value, metadata = null) =>
        writing(name, metadata, (options) => store.write(name, { type, value: new Plaintext(value) }, options)),
      generate: (name, type, parameters = {}, metadata = null) =>
        writing(name, metadata, (options) => store.generator.generate(name, { type, parameters }, options)),
      /** The value is undefined if the secret cannot be read. */
      value: (name) => contents.current(name)?.value.reveal(),
      /** The values come oldest first, and include those that Vault has soft-deleted. */
      values: (name) =>
        versionsOf(name)
          .map(({ value }) => value.reveal())
          .reverse(),
      versionCount: (name) => versionsOf(name).length,
    };
  }
}
