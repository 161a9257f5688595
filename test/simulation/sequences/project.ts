import { ref, unknownUntilApply } from "../host/configuration.js";

/** A project is a configuration that moves edit, together with the host that has its state. */
export class Project {
  /** Resources are kept by address. A resource's `kind` is "password", or the type of a credhub_generic. */
  resources = new Map();
  readers = new Map();
  providerDefault;
  lastRemoved;
  /** These plans wait to be applied, each with what its approver agreed to. */
  savedPlans = [];
  moved = {};
  imports = {};
  #labels = 0;

  constructor(host) {
    this.host = host;
  }

  newAddress(kind) {
    return `${kind === "password" ? "credhub_password" : "credhub_generic"}.r${++this.#labels}`;
  }

  /** Any number picks a resource, so that a move misses only in an empty project. */
  pick(number) {
    const addresses = [...this.resources.keys()];
    return addresses[number % addresses.length];
  }

  /** A computed name is unknown only until an apply has computed it. */
  learnNames() {
    for (const [address, resource] of this.resources) this.resources.set(address, { ...resource, isNameLate: false });
  }

  /** The host gets a moved or import block only for as long as the block's resource is configured. */
  configure() {
    const inUse = (entries, addressOf) =>
      Object.fromEntries(Object.entries(entries).filter((entry) => this.resources.has(addressOf(entry))));
    return this.host.configure({
      provider: { on_destroy: this.providerDefault },
      moved: inUse(this.moved, ([, to]) => to),
      import: inUse(this.imports, ([to]) => to),
      ...Object.fromEntries([...this.resources].map(([address, resource]) => [address, blockOf(resource)])),
      ...Object.fromEntries([...this.resources].flatMap(promotionOf)),
      ...Object.fromEntries(this.readers),
    });
  }
}

export const suppliedSecret = (edition) => `supplied-secret-${edition}-canary`;

const promotionOf = ([address, { staging }]) =>
  staging === "promoted" ? [[`credhub_promotion.${address.split(".")[1]}`, { cred_id: ref(address, "id") }]] : [];

function blockOf({ kind, name, isNameLate, edition = 0, trigger, owner, first, ignoresAll, staging, ...policies }) {
  const secret = suppliedSecret(edition);
  const supplied = kind === "json" ? { data_json_wo: { token: secret } } : { data_value_wo: secret };
  return {
    name: isNameLate ? unknownUntilApply(name) : name,
    ...(kind === "password" ? { length: 20 + edition } : { type: kind, ...supplied }),
    rotation_triggers: trigger && { trigger },
    metadata: owner && { owner },
    staged: staging && true,
    lifecycle: { create_before_destroy: first, ignore_changes: ignoresAll ? "all" : [] },
    ...policies,
  };
}
