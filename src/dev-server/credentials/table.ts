import { randomUUID } from "node:crypto";
import type { CredentialType } from "../../secrets/credential.js";
import type { Json } from "../../secrets/json.js";
import type { UserParameters } from "../../secrets/recipe.js";
import { errors } from "../errors.js";
import { nameKey } from "../names.js";

export interface CertificateFacts {
  readonly expiresAt: number;
  readonly isCa: boolean;
  readonly selfSigned: boolean;
  /** This flag is unset for a version that was added through the certificate's own route. */
  readonly generated: boolean | undefined;
  /** The signer's name is kept as the request spelled it. A self-signed CA that was set names itself. */
  readonly caName?: string;
  /** During a rotation the signer has another version, whose certificate `concatenateCas` appends to `ca`. */
  readonly otherCa?: string;
}

export interface Content {
  readonly type: CredentialType;
  readonly value: Json;
  /** Only a generated password or user has these parameters. One that was set has none. */
  readonly generatedWith?: UserParameters;
  readonly certificate?: CertificateFacts;
}

export interface Version extends Content {
  readonly id: string;
  readonly credential: StoredCredential;
  readonly createdAt: number;
  /** The sequence orders versions by when they were written, whatever the clock said. */
  readonly sequence: number;
  readonly metadata: Json;
}

export interface WriteOptions {
  metadata?: Json;
  transitional?: boolean;
  id?: string;
  createdAt?: number;
}

export class StoredCredential {
  readonly id = randomUUID();
  /** The oldest version comes first, so that a write appends. */
  readonly versions: Version[] = [];
  transitional: Version | undefined;

  constructor(
    readonly name: string,
    readonly type: CredentialType,
  ) {}

  get newest(): Version | undefined {
    return this.versions.at(-1);
  }

  /** The active version is the newest one that is not transitional. */
  get active(): Version | undefined {
    return this.versions.findLast((version) => version !== this.transitional);
  }

  get current(): Version[] {
    return [this.active, this.transitional].filter((version) => version !== undefined);
  }

  newestFirst(limit = Infinity): Version[] {
    return this.versions.slice(Math.max(0, this.versions.length - limit)).reverse();
  }
}

export class CredentialTable {
  readonly #byName = new Map<string, StoredCredential>();
  readonly #byId = new Map<string, StoredCredential>();
  readonly #versions = new Map<string, Version>();
  #sequence = 0;

  constructor(private readonly now: () => number) {}

  all(): StoredCredential[] {
    return [...this.#byName.values()];
  }

  named(name: string): StoredCredential | undefined {
    return this.#byName.get(nameKey(name));
  }

  withId(id: string): StoredCredential | undefined {
    return this.#byId.get(id.toLowerCase());
  }

  version(id: string): Version | undefined {
    return this.#versions.get(id.toLowerCase());
  }

  write(name: string, content: Content, options: WriteOptions = {}): Version {
    const credential = this.named(name) ?? new StoredCredential(name, content.type);
    if (credential.type !== content.type) throw errors.typeChange();
    if (options.transitional && credential.transitional) throw errors.secondTransitional();

    const version: Version = {
      ...content,
      id: options.id ?? randomUUID(),
      credential,
      createdAt: options.createdAt ?? this.now(),
      sequence: this.#sequence++,
      metadata: options.metadata ?? null,
    };
    credential.versions.push(version);
    if (options.transitional) credential.transitional = version;
    this.#byName.set(nameKey(name), credential);
    this.#byId.set(credential.id, credential);
    this.#versions.set(version.id, version);
    return version;
  }

  delete(credential: StoredCredential): void {
    for (const { id } of credential.versions) this.#versions.delete(id);
    this.#byName.delete(nameKey(credential.name));
    this.#byId.delete(credential.id);
  }

  deleteVersion(version: Version): void {
    const { credential } = version;
    if (credential.versions.length === 1) throw errors.lastVersion();
    credential.versions.splice(credential.versions.indexOf(version), 1);
    if (credential.transitional === version) credential.transitional = undefined;
    this.#versions.delete(version.id);
  }
}
