import pMap from "p-map";
import type { KeyOptions } from "../../encryption/key-options.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { nameOf } from "../../state/addresses/address.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { expandFolders } from "../../state/folders.js";
import { namingSource } from "../../state/input.js";
import { expandSources } from "../../state/sources.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Rules, Store } from "../../stores/store.js";
import { withDecryption } from "../documents.js";
import { FormatError } from "../format-error.js";
import { readBlocks } from "./blocks.js";
import { type Pin, pinsOf } from "./held.js";
import { type PinsReport, rowOf, summarise } from "./report.js";
import { judgeAll } from "./verdicts.js";

export interface PinsOptions extends KeyOptions, WorkspaceOption {
  /** If paths are given, only the secrets at or below them are checked. */
  path?: string[] | undefined;
  /** If aliases are given, only the blocks of those provider configurations are checked. */
  provider?: string[] | undefined;
}

interface HeldByState {
  source: string;
  pins: Pin[];
}

// Several states are read at once, since remote ones are slow, but only a few, since large ones could fill the memory.
const statesAtOnce = 4;

function selected(pins: Pin[], { path, provider }: PinsOptions, { nameKey }: Rules): Pin[] {
  const folders = path?.map((folder) => nameKey(withLeadingSlash(folder)).replace(/\/?$/, "/"));
  return pins
    .filter((pin) => provider?.includes(pin.provider ?? "") ?? true)
    .filter(({ secret }) => folders?.some((folder) => `${nameKey(secret)}/`.startsWith(folder)) ?? true);
}

/** A misspelt filter must not pass for "nobody is behind", so each must match a pin, and so must all together. */
function requireMatches(pins: Pin[], options: PinsOptions, rules: Rules): void {
  const { provider = [], path = [] } = options;
  const matchesNone = (filters: PinsOptions) => selected(pins, filters, rules).length === 0;
  const unmatched = [
    ...provider.filter((alias) => matchesNone({ provider: [alias] })),
    ...path.filter((folder) => matchesNone({ path: [folder] })),
  ];
  const blamed = unmatched.length === 0 && matchesNone(options) ? [...provider, ...path] : unmatched;
  if (blamed.length > 0) {
    throw new UserError(
      `No pin matches ${blamed.map(quoted).join(", ")}. Check --provider and --path against a run without them.`,
    );
  }
}

async function readStates(sources: string[], options: PinsOptions, startProgress: StartProgress) {
  const progress = startProgress("Reading states", sources.length);
  return withDecryption(options, (decrypt) => {
    const readState = async (source: string): Promise<HeldByState> => {
      const pins = (await readBlocks(source, decrypt)).flatMap(pinsOf);
      if (options.provider && pins.some((pin) => pin.provider === null))
        throw new FormatError(
          'The output of "show -json" names no aliases. Give the state or plan itself, or use --path.',
        );
      progress.step();
      return { source: nameOf(source), pins };
    };
    return pMap(sources, (source) => namingSource(source, () => readState(source)), { concurrency: statesAtOnce });
  }).finally(progress.done);
}

/** The report says which version each block of the given states holds, and how that compares with the store. */
export async function checkPins(
  store: Store,
  sources: string[],
  options: PinsOptions,
  startProgress: StartProgress,
): Promise<PinsReport> {
  const { rules } = store;
  const addresses = await expandSources(await expandFolders(sources), options);
  const unfiltered = await readStates(addresses, options, startProgress);
  requireMatches(
    unfiltered.flatMap(({ pins }) => pins),
    options,
    rules,
  );
  const states = unfiltered.map(({ source, pins }) => ({ source, pins: selected(pins, options, rules) }));
  const all = states.flatMap(({ pins }) => pins);

  const verdictOn = await judgeAll(store, all, startProgress);
  return summarise(states.map(({ source, pins }) => ({ source, pins: pins.map((pin) => rowOf(pin, verdictOn(pin))) })));
}
