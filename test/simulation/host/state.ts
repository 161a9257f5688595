import { describeAddress } from "./configuration.js";

// State maps a key to an object that is never changed in place. The key is the address, unless the object is deposed.

export const isDeposed = (key) => key.includes(" (deposed");
export const addressOf = (key) => key.split(" (deposed")[0];
export const isManaged = (key) => !key.startsWith("data.");

export function freeDeposedKey(state, address) {
  let count = 1;
  while (state[`${address} (deposed ${count})`]) count++;
  return `${address} (deposed ${count})`;
}

export function put(state, key, object) {
  if (object) state[key] = object;
  else delete state[key];
}

const typeOf = (address) => address.split(".")[0];

/**
 * As in the hosts, a `moved` block moves nothing to an address that is taken. `convert` gives the attributes of
 * an object that changes its type.
 */
export async function withMoves(state, moved, convert) {
  const result = { ...state };
  for (const [from, to] of Object.entries(moved)) {
    const keys = Object.keys(result);
    if (keys.some((key) => addressOf(key) === to)) continue;
    for (const key of keys.filter((candidate) => addressOf(candidate) === from)) {
      const object = result[key];
      result[key.replace(from, to)] =
        typeOf(from) === typeOf(to)
          ? object
          : { ...object, attributes: await convert(typeOf(from), object.attributes, to), private: undefined };
      delete result[key];
    }
  }
  return result;
}

/** An object in state may have no block in the configuration, so its key and provider then stand in for the block. */
export function blockOfObject(run, key, { provider }) {
  return (
    run.configuration.blocks.get(addressOf(key)) ?? { ...describeAddress(run.host.provider, addressOf(key)), provider }
  );
}
