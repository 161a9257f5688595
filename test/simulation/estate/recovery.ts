import { credhubTf } from "../commands.js";
import { createWorld } from "../create-world.js";
import { copiesOf, published, root, secretsIn } from "./places.js";

/** The copy has the world's time and contents, and no state. */
export function copyOfWorld({ flavour, clock, server }, options) {
  const copy = createWorld(flavour, options);
  copy.clock.setTo(clock.now());
  copy.server.contents.load(server.contents.dump());
  return copy;
}

/**
 * Says whether commands alone can make `text` the value of its place again, or a version of a secret beside it. Each
 * way is tried on a copy of the world, with no limit that an operator has set.
 */
export async function canBringBack(world, { name, key, text, wentWithMap }) {
  if (published(world.server, { name, key }) === text) return true;
  if (!copiesOf(world.server, { name }).some((copy) => copy.text === text)) return false;

  const as = "/secret/restored";
  const own = { key: wentWithMap ? undefined : key };
  const restores = [
    [],
    [own],
    [{ ...own, as }],
    [{ ...own, overwrite: true, whole: !own.key }],
    // Once Vault's metadata is wiped, an earlier removal comes back only after the later one.
    [own, { ...own, as }],
    ...(own.key
      ? [
          [{}, own],
          [{}, { ...own, overwrite: true }],
        ]
      : []),
  ];
  for (const lines of restores) {
    const restored = copyOfWorld(world);
    if (restored.flavour === "vault") restored.server.contents.kv.config.max_versions = 10_000;
    // A certificate may need its CA back first.
    if (name !== root && copiesOf(world.server, { name: root }).length > 0) await credhubTf(restored, "restore", root);
    for (const options of lines) await credhubTf(restored, "restore", name, options);
    const versions = restored.server.contents.readable().filter(({ data }) => secretsIn(data).includes(text));
    if (published(restored.server, { name, key }) === text || versions.some((version) => version.name === as))
      return true;

    // Vault takes the number of a version, and CredHub its id.
    const targets = versions.filter((version) => version.name === name).map(({ id }) => id.split("@")[1] ?? id);
    const rollbacks = targets.length > 0 ? [own, { ...own, to: targets[0] }, { ...own, to: targets.at(-1) }] : [];
    for (const options of versions.length > 0 ? [...rollbacks, undefined] : []) {
      const copy = copyOfWorld(restored);
      if (options) await credhubTf(copy, "rollback", name, options);
      if (published(copy.server, { name, key }) !== text) await credhubTf(copy, "promote", name, own);
      if (published(copy.server, { name, key }) === text) return true;
    }
  }
  return false;
}
