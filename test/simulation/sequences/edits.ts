import { StoreError } from "../../../src/stores/errors.js";
import { credhubTf } from "../commands.js";
import { names } from "./moves.js";

// An edit is what a person does between runs. Each takes the player, a project and the move, and does nothing if it
// cannot apply.

function add(project, resource) {
  const address = project.newAddress(resource.kind);
  project.resources.set(address, resource);
  return address;
}

/** `act` gets the resource that the move picks, and is skipped if the project has none. */
const picking = (act) => (_player, project, move) => {
  const address = project.pick(move.on);
  if (address) act(project, address, project.resources.get(address), move);
};

const changing = (changesOf) =>
  picking((project, address, resource, move) =>
    project.resources.set(address, { ...resource, ...changesOf(move, resource) }),
  );

/** `on` picks one of the names that the project's state holds, or any name if the state holds none. */
function heldName({ host }, on) {
  const held = Object.values(host.state).map(({ attributes }) => attributes.name);
  return held[on % held.length] ?? names[on % names.length];
}

function unlessRefused(error) {
  if (!(error instanceof StoreError)) throw error;
}

/** A `credhub-tf` command may lose nothing, even if it fails. The result says whether it succeeded. */
async function command(player, countedAs, fault, ...line) {
  const { world, auditor } = player;
  world.server.setFault(fault);
  const { ok } = await auditor.watchHarmless(() => credhubTf(world, ...line));
  world.server.setFault();
  if (ok) player.count(countedAs);
  return ok;
}

export const edits = {
  add({ world }, project, { resource, prefersFreeName }) {
    const free = prefersFreeName && names.find((name) => !world.value(name));
    add(project, { ...resource, name: free || resource.name });
  },

  edit: changing(({ change }) => change),
  rename: changing(({ name, isNameLate }) => ({ name, isNameLate })),
  retype: changing((_move, { kind }) => ({ kind: { value: "json", json: "value" }[kind] ?? kind })),
  taint: picking(({ host }, address) => host.state[address] && host.taint(address)),
  stateRm: picking(({ host }, address) => host.state[address] && host.stateRm(address)),
  dropReaders: (_player, project) => project.readers.clear(),

  remove: picking((project, address, resource) => {
    project.resources.delete(address);
    project.lastRemoved = resource;
  }),

  addAgain(_player, project, { on_exists }) {
    if (project.lastRemoved) add(project, { ...project.lastRemoved, on_exists });
  },

  relabel: picking((project, address, resource, { moved }) => {
    project.resources.delete(address);
    const successor = add(project, resource);
    if (moved) project.moved[address] = successor;
  }),

  toReader: picking((project, address, resource, { kind, allow_missing }) => {
    project.resources.delete(address);
    const label = address.split(".")[1];
    project.readers.set(`${kind}.credhub_${resource.kind}.${label}`, { name: resource.name, allow_missing });
  }),

  setDefault(_player, project, { providerDefault }) {
    project.providerDefault = providerDefault;
  },

  async import(player, project, { resource, byCommand }) {
    if (!player.world.value(resource.name)) await edits.write(player, project, resource);
    const type = player.world.server.contents.current(resource.name).type;
    const address = add(project, { ...resource, kind: type });
    if (!byCommand) project.imports[address] = resource.name;
    else await player.command(project, (host) => host.import(address, resource.name));
    player.count("imports");
  },

  /** The resource is dropped from state together with its deposed objects, and its secret is then imported. */
  async importAgain(player, project, { on }) {
    const address = project.pick(on);
    project.host.stateRm(address);
    await player.command(project, (host) => host.import(address, project.resources.get(address).name));
  },

  write({ world, auditor }, _project, { name, kind = world.server.contents.current(name)?.type ?? "password" }) {
    const secret = `written-by-hand-${crypto.randomUUID()}`;
    return auditor.byHand(() =>
      world.set(name, kind, kind === "json" ? { token: secret } : secret).catch(unlessRefused),
    );
  },

  writeToHeld: (player, project, { on }) => edits.write(player, project, { name: heldName(project, on) }),

  delete: ({ world, auditor }, _project, { name }) => auditor.byHand(() => world.store.delete(name)),
  softDelete: ({ world, auditor }, _project, { name }) =>
    auditor.byHand(() => world.server.contents.softDelete?.(name)),

  rotate: (player, project, { on, staged, fault }) =>
    command(player, "rotations by hand", fault, "rotate", heldName(project, on), { staged }),

  /** A rollback is forced, or every resource with a supplied value would refuse it. */
  rollBack: (player, project, { on, staged, fault }) =>
    command(player, "rollbacks", fault, "rollback", heldName(project, on), { staged, force: true }),

  /** The names are tried in turn, from the one that `on` picks, until one has something to restore. */
  async restore(player, _project, { on, overwrite, fault }) {
    for (const index of names.keys()) {
      const name = names[(on + index) % names.length];
      if (await command(player, "restores by hand", fault, "restore", name, { overwrite })) return;
    }
  },
};
