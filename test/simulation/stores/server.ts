import { mapValues } from "../../../src/framework/values.js";
import { Plaintext } from "../../../src/secrets/plaintext.js";
import { StoreError } from "../../../src/stores/errors.js";
import { withSharedReads } from "../../../src/stores/shared-reads.js";
import { Clock } from "../clock.js";
import { memoryCredhub } from "./credhub.js";
import { memoryVault } from "./vault.js";

const flavourMakers = { credhub: memoryCredhub, vault: memoryVault };
export const flavours = Object.keys(flavourMakers);

const address = "https://store.invalid";
const connection = {
  product: "memory",
  address,
  protection: "verified",
  connect: async () => {},
  identity: async () => ({ address, method: "token", actor: "simulation", policies: [] }),
  close() {},
};

/** Any number of runs can open this server, and they all share its contents. */
export class MemoryServer {
  /** Each call of a run is listed as `{ method, name }`. A test's own calls, through `store`, are not listed. */
  calls = [];
  /** This hook runs after each call of a run has taken effect. */
  afterCall = () => {};
  /** This flag turns true when the fault strikes, and `setFault` clears it. */
  faultStruck = false;
  #fault;

  constructor(flavour, clock = new Clock(), options = {}) {
    this.contents = flavourMakers[flavour](clock, options);
    /** This store reaches the contents behind the provider's back, free of faults and of shared reads. */
    this.store = this.#storeOf(async (_method, act) => act());
  }

  /**
   * Only one fault is set at a time, and a call without an argument clears it.
   * - `on` is the method whose calls are counted, or a test of `{ method, name }`. By default all calls are counted.
   * - `at` says which of those calls the fault strikes, counted from 1.
   * - `when` says whether it strikes "before" or "after" the call takes effect.
   * - The `kind` "error" fails that call, "outage" fails every later one too, and "interrupt" is Ctrl-C.
   */
  setFault(fault) {
    this.#fault = fault && { at: 1, when: "before", kind: "error", ...fault };
    this.faultStruck = false;
  }

  /** Each run gets a store with shared reads of its own, as it does from the factory. */
  open({ signal = new AbortController().signal, interrupt } = {}) {
    const strike = ({ kind }) => {
      this.faultStruck = true;
      if (kind === "interrupt") interrupt();
      signal.throwIfAborted();
      throw new StoreError("unavailable", "The simulated store is failing. Try again.");
    };
    const intercept = async (method, act, name) => {
      signal.throwIfAborted();
      const call = { method, name };
      this.calls.push(call);
      const fault = this.#faultFor(call);
      if (fault?.when === "before") strike(fault);
      try {
        return await act();
      } finally {
        this.afterCall(call);
        if (fault) strike(fault);
      }
    };
    return withSharedReads(this.#storeOf(intercept));
  }

  #faultFor(call) {
    const fault = this.#fault;
    if (!fault) return undefined;
    if (this.faultStruck) return fault.kind === "outage" ? { ...fault, when: "before" } : undefined;
    const isCounted = typeof fault.on === "function" ? fault.on(call) : (fault.on ?? call.method) === call.method;
    return isCounted && --fault.at === 0 ? fault : undefined;
  }

  #storeOf(intercept) {
    const { rules, calls, trashOf } = this.contents;
    const intercepted =
      (act, method) =>
      (...args) =>
        intercept(method, () => act(...args), args[0]?.name ?? args[0]);
    const { generate, regenerate, signerOf, ...secrets } = mapValues(calls, intercepted);
    const store = { ...secrets, server: connection, rules, generator: { generate, regenerate, signerOf } };
    return { ...store, trash: trashOf(store, intercepted) };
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
      contents.versions().filter((version) => store.rules.nameKey(version.name) === store.rules.nameKey(name));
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
