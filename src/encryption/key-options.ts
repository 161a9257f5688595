import { UserError } from "../secrets/user-error.js";
import { withStore } from "../stores/with-store.js";
import type { DataKey } from "./key.js";
import type { KeyChoice, Keyring, KeyringChoice } from "./keyring.js";

/** The user names the state key with these options, and the other keys that may decrypt. */
export interface KeyOptions {
  name?: string | undefined;
  transit?: string | undefined;
  readName?: string[] | undefined;
  readTransit?: string[] | undefined;
  restored?: boolean | undefined;
}

export const hasKey = ({ name, transit }: KeyOptions) => name !== undefined || transit !== undefined;

export function keyringChoice({
  name,
  transit,
  readName = [],
  readTransit = [],
  restored = false,
}: KeyOptions): KeyringChoice {
  const choices = (kind: KeyChoice["kind"], names: (string | undefined)[]) =>
    names.flatMap((one) => (one ? [{ kind, name: one }] : []));
  const [primary, second] = [...choices("name", [name]), ...choices("transit", [transit])];
  if (!primary || second) throw new UserError("Name the state key with either --name or --transit.");
  return { primary, readable: [...choices("name", readName), ...choices("transit", readTransit)], restored };
}

/** A caller that is waiting anyway can load the code for `withKeyring` early. No store is asked for anything. */
export async function loadKeyringCode(): Promise<void> {
  const [{ loadStore }, { stateEnvironment }] = await Promise.all([
    import("../stores/factory.js"),
    import("./identity.js"),
    import("./keyring.js"),
  ]);
  await loadStore({}, stateEnvironment(process.env));
}

/** The keys are opened under the state's identity, and their store is closed when `work` ends. */
export async function withKeyring<T>(options: KeyOptions, work: (keyring: Keyring) => Promise<T>): Promise<T> {
  const choice = keyringChoice(options);
  const [{ Keyring }, { stateEnvironment }] = await Promise.all([import("./keyring.js"), import("./identity.js")]);
  return withStore((store) => work(new Keyring(store, choice)), stateEnvironment(process.env));
}

/** Logs in when a key is first needed, and stays logged in until `close`. Everything is encrypted with one data key. */
export class LazyKeyring {
  #keyring: Promise<Keyring> | undefined;
  #dataKey: Promise<DataKey> | undefined;
  close = () => {};
  readonly #closed = new Promise<void>((resolve) => {
    this.close = resolve;
  });

  constructor(private readonly options: KeyOptions) {}

  keyring(): Promise<Keyring> {
    this.#keyring ??= new Promise((resolve, reject) => {
      withKeyring(this.options, (keyring) => {
        resolve(keyring);
        return this.#closed;
      }).catch(reject);
    });
    return this.#keyring;
  }

  dataKey(): Promise<DataKey> {
    this.#dataKey ??= this.keyring().then(({ primary }) => primary.newDataKey());
    return this.#dataKey;
  }
}
