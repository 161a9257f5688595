import { isZip } from "../../state/state-file.js";
import { type Decrypt, kindOf, openFile, parseDocument, planEntries } from "../documents.js";
import { FormatError } from "../format-error.js";
import { isRecord } from "../is-record.js";
import { instanceAddress } from "../places.js";

/** A block is one instance of a resource or data source. Its attributes may hold secrets. */
export interface Block {
  address: string;
  type: string;
  /**
   * The provider is given by its configuration's alias, or as `default`. It is null for `show -json`, which omits it.
   */
  provider: string | null;
  attributes: Record<string, unknown>;
}

type Fields = Record<string, unknown>;

export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
const recordsIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isRecord) : []);

/** A provider is written as `provider["host/namespace/name"].alias`, or by Terraform 0.12 as `provider.name.alias`. */
const providerAddress = /(?:^|\.)provider(?:\["[^"]*"\]|\.[\w-]+)\.(.+)$/s;

const aliasIn = (provider: unknown) => providerAddress.exec(String(provider))?.[1] ?? "default";

function blocksInState(state: Fields): Block[] {
  if (!Array.isArray(state.resources))
    throw new FormatError("The state was written before Terraform 0.12. Apply it once with a later version.");
  return recordsIn(state.resources).flatMap((resource) =>
    recordsIn(resource.instances).map((instance) => ({
      address: instanceAddress(resource, instance),
      type: String(resource.type),
      // OpenTofu names the provider on each instance if the provider has for_each.
      provider: aliasIn(instance.provider ?? resource.provider),
      attributes: fieldsOf(instance.attributes ?? instance.attributes_flat),
    })),
  );
}

function blocksInShownState({ values }: Fields): Block[] {
  const modules = [fieldsOf(fieldsOf(values).root_module)];
  for (const module of modules) modules.push(...recordsIn(module.child_modules));
  return modules
    .flatMap(({ resources }) => recordsIn(resources))
    .map(({ address, deposed_key, type, values: attributes }) => ({
      address: `${address}${deposed_key ? ` (deposed ${deposed_key})` : ""}`,
      type: String(type),
      provider: null,
      attributes: fieldsOf(attributes),
    }));
}

/** The source may also be a plan, whose blocks are those of the refreshed state that it was made from. */
export async function readBlocks(source: string, decrypt: Decrypt): Promise<Block[]> {
  const { bytes } = await openFile(source, decrypt);
  if (isZip(bytes)) {
    const state = planEntries(bytes).find(({ name }) => name === "tfstate");
    if (!state) throw new FormatError("The plan holds no state. Save the plan again.");
    return blocksInState(parseDocument(state.read()));
  }
  const document = parseDocument(bytes);
  const kind = kindOf(document);
  if (kind === "state") return blocksInState(document);
  return blocksInShownState(kind === "plan_json" ? fieldsOf(document.prior_state) : document);
}
