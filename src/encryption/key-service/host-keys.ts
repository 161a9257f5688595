import { errorCode } from "../../http/errors.js";
import type { DataKey } from "../key.js";
import { type KeyOptions, withKeyring } from "../key-options.js";
import { answerRequest, parseRequest, withinDeadline } from "../key-provider.js";
import type { Keyring } from "../keyring.js";

interface Login {
  keyring: Keyring;
  fresh: Promise<DataKey>;
  close(): void;
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 is never delivered. It only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== "ESRCH";
  }
}

/**
 * Each OpenTofu process gets one login and one data key. Neither is shared with the next process, because a script may
 * log in elsewhere or rotate the key between two commands.
 */
export class HostKeys {
  readonly #logins = new Map<number, Promise<Login>>();

  constructor(private readonly options: KeyOptions) {}

  async answer(host: number, request: string): Promise<string> {
    const stored = parseRequest(request);
    for (const pid of this.#logins.keys()) if (pid !== host && !isRunning(pid)) this.#forget(pid);
    const login = this.#logins.get(host) ?? this.#logIn();
    this.#logins.set(host, login);
    return withinDeadline(login.then(({ keyring, fresh }) => answerRequest(keyring, stored, { fresh })));
  }

  close(): void {
    for (const pid of this.#logins.keys()) this.#forget(pid);
  }

  /** `withKeyring` closes the store when its work ends, so that work lasts until the login's `close` is called. */
  #logIn(): Promise<Login> {
    return new Promise((resolve, reject) => {
      const keepOpen = (keyring: Keyring) =>
        new Promise<void>((close) => resolve({ keyring, fresh: keyring.primary.newDataKey(), close }));
      withKeyring(this.options, keepOpen).catch(reject);
    });
  }

  #forget(host: number): void {
    this.#logins.get(host)?.then(
      (login) => login.close(),
      // A login that failed has nothing to close, and `answer` has reported it.
      () => {},
    );
    this.#logins.delete(host);
  }
}
