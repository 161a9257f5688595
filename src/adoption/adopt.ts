import type { KeyOptions } from "../encryption/key-options.js";
import { namesAt } from "../managed/reading.js";
import { withLeadingSlash } from "../secrets/credential.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import type { WorkspaceOption } from "../state/addresses/workspaces.js";
import { namingSource } from "../state/input.js";
import { oneSource } from "../state/sources.js";
import { StoreError } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { Store } from "../stores/store.js";
import { withStore } from "../stores/with-store.js";
import { writeConfiguration } from "./configuration.js";
import { Findings, type Remark } from "./findings.js";
import { layOut } from "./layout.js";
import { matchInventory } from "./match.js";
import { GeneratedValues, roleOf, touchesVault } from "./old-blocks.js";
import { Redactor } from "./redactor.js";
import { findExposures, findUses, type Replaced, traceReferences } from "./references.js";
import { type Instance, readState, type State } from "./state.js";
import { readStored, unsearchedAmong } from "./stored.js";

export interface AdoptOptions extends KeyOptions, WorkspaceOption {
  /** These folders are searched for generated values, besides the secrets that the state names. */
  path?: string[] | undefined;
  /** Passwords and keys that only the state holds are stored in this folder. */
  storeUnder?: string | undefined;
  /** These blocks and modules are to stay as they are. */
  leave?: string[] | undefined;
  /** These values are no secret, and so may be printed. */
  ignore?: string[] | undefined;
}

/** The result is printed, so nothing in it holds a secret. */
export interface Adoption {
  configuration: string;
  replaced: Replaced[];
  /** Each old block that stays is listed with its reason. */
  left: Remark[];
  /** The notes say what will differ about the blocks that are replaced. */
  notes: Remark[];
  /** The first apply creates the secrets of these names, from values that only the state holds. */
  created: string[];
  /** State also holds a secret in these places, which the new configuration does not change. */
  exposed: Remark[];
  /** Each line names a secret below a given folder that could not be searched, and says why. */
  unsearched: string[];
  /** If the state already has resources of this provider, an earlier run may have printed their blocks. */
  hasOurResources: boolean;
}

function leaveAsAsked(old: Instance[], addresses: string[], findings: Findings): void {
  for (const address of addresses) {
    const meant = old.filter(({ block }) => `${block}.`.startsWith(`${address.trim()}.`));
    // A misspelt address must not pass for "that block is safe".
    if (meant.length === 0)
      throw new UserError(
        "An address given with --leave matches no block that could be taken over. " +
          "Write it without instance keys, as in module.app or random_password.db.",
      );
    for (const instance of meant)
      findings.leave(instance, "It was named with --leave. Run without that to take it over.");
  }
}

async function namesToSearch(store: Store, { path = [], storeUnder }: AdoptOptions): Promise<string[]> {
  const lists: string[][] = [];
  for (const folder of path) {
    const names = await namesAt(store, folder);
    if (names.length === 0)
      throw new UserError(`There is no secret at or below ${quoted(folder)}. Check --path, and what may be listed.`);
    lists.push(names);
  }
  if (storeUnder === undefined) return lists.flat();
  // An unset variable must not stand for the root of the store.
  if (storeUnder === "") throw new UserError("--store-under is empty. Give a folder, or leave the option out.");
  const fault = store.rules.nameFault(`${withLeadingSlash(storeUnder).replace(/\/+$/, "")}/name`);
  if (fault) throw new UserError(`No secret can be stored under ${quoted(storeUnder)}. ${fault}`);
  return [...lists.flat(), ...(await namesAt(store, storeUnder.replace(/(?<=.)\/+$/, "")))];
}

/** Planning only reads the store. Nothing is taken over until the user applies the configuration in the result. */
export async function planAdoption(
  store: Store,
  state: State,
  options: AdoptOptions,
  startProgress: StartProgress,
): Promise<Adoption> {
  const { instances } = state;
  const { rules } = store;
  const old = instances.filter(roleOf);
  const redactor = new Redactor(state, options.ignore);
  const findings = new Findings(old, redactor);
  leaveAsAsked(old, options.leave ?? [], findings);

  const searchedNames = await namesToSearch(store, options);
  const wanted = { blocks: old.filter(touchesVault), names: searchedNames };
  const stored = await readStored(store, wanted, redactor, startProgress).catch((error: unknown) => {
    // A store's error names the secret, and that name comes from the state.
    throw error instanceof StoreError ? new UserError(redactor.redact(error.message)) : error;
  });

  const generatedValues = new GeneratedValues(old);
  const uses = findUses(state, generatedValues, redactor);
  const searched = new Set(searchedNames.map((name) => rules.nameKey(name)));
  const inventory = { instances, stored, searched, uses, storeUnder: options.storeUnder };
  const candidates = matchInventory(inventory, { rules, generatedValues, redactor, findings });
  const { staying, left, notes } = findings.conclude();

  const successors = candidates.filter(({ predecessor }) => !staying.has(predecessor.block));
  const blocks = layOut(successors, instances);
  const { replaced, used } = traceReferences(blocks, uses);
  const created = successors.flatMap(({ arrival, name }) => (arrival === "move" ? [name] : []));
  const exposed = findExposures(state, replaced, redactor);
  const hasOurResources = instances.some(({ type }) => type.startsWith("credhub_"));
  const unsearched = unsearchedAmong(searchedNames, stored, rules, redactor);
  const configuration = writeConfiguration(blocks, used);
  return { configuration, replaced, left, notes, created, exposed, unsearched, hasOurResources };
}

export async function adopt(given: string, options: AdoptOptions, startProgress: StartProgress): Promise<Adoption> {
  const source = await oneSource(given, options);
  const state = await namingSource(source, () => readState(source, options));
  return withStore((store) => planAdoption(store, state, options, startProgress));
}
