import { quoted } from "../../secrets/text.js";
import { StoreError } from "../../stores/errors.js";
import type { HistoryEntry, Store } from "../../stores/store.js";

function once<Args extends unknown[], Result>(ask: (...args: Args) => Promise<Result>) {
  const answers = new Map<string, Promise<Result>>();
  return (...args: Args): Promise<Result> => {
    const question = JSON.stringify(args);
    const answer = answers.get(question) ?? ask(...args);
    answers.set(question, answer);
    return answer;
  };
}

/**
 * The wrapped store repeats no read, which matters because the owners of one map's keys all go through the same
 * versions.
 */
export function remembering(store: Store): Store {
  const wholeHistory = once((name: string) => store.history(name));
  const history: Store["history"] = async (name, limit) => (await wholeHistory(name)).slice(0, limit);
  if (store.rules.numbering) return { ...store, history, read: once(store.read), readVersion: once(store.readVersion) };

  // A store that does not number versions sends them whole with its history, so that one reply answers every read.
  async function find(name: string, isWanted: (entry: HistoryEntry) => boolean) {
    const version = (await wholeHistory(name)).find(isWanted)?.version;
    if (version) return version;
    throw new StoreError("not_found", `${quoted(name)} has no such version.`);
  }
  return {
    ...store,
    history,
    read: (name) => find(name, ({ status }) => status === "current"),
    readVersion: (id, name) => (name === undefined ? store.readVersion(id) : find(name, (entry) => entry.id === id)),
  };
}
