import { createHash, createHmac, randomBytes, randomUUID, timingSafeEqual } from "node:crypto";
import type { JsonObject } from "../../secrets/json.js";
import { ApiError, errors } from "../errors.js";

/** The `credhub` CLI logs users in through this public client, whose secret is empty. */
const cliClient = "credhub_cli";
const requiredScopes = ["credhub.read", "credhub.write"];
const maxFailedLogins = 5;

const badCredentials = () => new ApiError(401, "unauthorized", "Bad credentials");

type Identity =
  | { grant_type: "client_credentials"; client_id: string }
  | { grant_type: "password"; client_id: string; user_id: string; user_name: string };

/** `epoch` lets every token issued so far be expired at once, without a list of them. */
type Claims = Identity & { jti: string; iat: number; exp?: number; use: TokenUse; epoch: number };
type TokenUse = "access" | "refresh";

/** UAA is CredHub's login server. Its stand-in holds the accounts, and issues and checks their tokens. */
export class Uaa {
  readonly user = { id: randomUUID(), name: "dev-user", password: randomSecret() };
  readonly #clientSecrets = new Map([[cliClient, ""]]);
  readonly #clientScopes = new Map<string, readonly string[]>();
  readonly #signingKey = randomBytes(32);
  readonly #epochs: Record<TokenUse, number> = { access: 0, refresh: 0 };
  #failedLogins = 0;

  constructor(private readonly tokenSeconds: number) {}

  addClient(id: string, scopes: readonly string[] = requiredScopes): { id: string; secret: string } {
    if (this.#clientSecrets.has(id)) throw new Error(`The client ${id} exists already. Choose another id.`);
    const secret = randomSecret();
    this.#clientSecrets.set(id, secret);
    this.#clientScopes.set(id, scopes);
    return { id, secret };
  }

  expire(use: TokenUse): void {
    this.#epochs[use] += 1;
  }

  grant(client: { id: string; secret: string }, form: URLSearchParams): JsonObject {
    const expected = this.#clientSecrets.get(client.id);
    if (expected === undefined || !sameSecret(expected, client.secret)) {
      throw badCredentials();
    }
    const identity = this.#identify(client.id, form);
    const { token, jti } = this.#sign(identity, "access");
    const reply = {
      access_token: token,
      token_type: "bearer",
      expires_in: this.tokenSeconds,
      scope: this.#scopesOf(identity).join(" "),
      jti,
    };
    return identity.grant_type === "password"
      ? { ...reply, refresh_token: this.#sign(identity, "refresh").token }
      : reply;
  }

  actor(token: string): string {
    const claims = this.#verify(token, "access");
    if (this.#hasExpired(claims)) throw errors.expiredToken();
    if (!requiredScopes.every((scope) => this.#scopesOf(claims).includes(scope))) throw errors.missingScope();
    return claims.grant_type === "password" ? userActor(claims.user_id) : clientActor(claims.client_id);
  }

  #scopesOf({ client_id }: Identity): readonly string[] {
    return this.#clientScopes.get(client_id) ?? requiredScopes;
  }

  #identify(client_id: string, form: URLSearchParams): Identity {
    const user: Identity = { grant_type: "password", client_id, user_id: this.user.id, user_name: this.user.name };
    switch (form.get("grant_type")) {
      case "client_credentials":
        if (client_id === cliClient)
          throw new ApiError(401, "invalid_client", "Unauthorized grant type: client_credentials");
        return { grant_type: "client_credentials", client_id };
      case "password":
        this.#checkPassword(form.get("username"), form.get("password") ?? "");
        if (!this.#scopesOf(user).some((scope) => requiredScopes.includes(scope)))
          throw new ApiError(400, "invalid_scope", "This user is not allowed any of the requested scopes");
        return user;
      case "refresh_token": {
        const claims = this.#verify(form.get("refresh_token") ?? "", "refresh");
        if (this.#hasExpired(claims) || claims.client_id !== client_id) throw errors.invalidToken();
        return user;
      }
      default:
        throw new ApiError(400, "unsupported_grant_type", "Unsupported grant type");
    }
  }

  #checkPassword(name: string | null, password: string): void {
    if (name !== this.user.name) throw badCredentials();
    if (this.#failedLogins >= maxFailedLogins)
      throw new ApiError(
        401,
        "unauthorized",
        "Your account has been locked because of too many failed attempts to login.",
      );
    this.#failedLogins = sameSecret(this.user.password, password) ? 0 : this.#failedLogins + 1;
    if (this.#failedLogins > 0) throw badCredentials();
  }

  #hasExpired({ use, epoch, exp = Infinity }: Claims): boolean {
    return epoch < this.#epochs[use] || Date.now() >= exp * 1000;
  }

  #sign(identity: Identity, use: TokenUse): { token: string; jti: string } {
    const now = Date.now() / 1000;
    const exp = use === "access" ? Math.ceil(now + this.tokenSeconds) : undefined;
    const claims: Claims = { ...identity, jti: randomUUID(), iat: Math.floor(now), exp, use, epoch: this.#epochs[use] };
    const content = [
      { alg: "HS256", typ: "JWT" },
      { ...claims, scope: this.#scopesOf(identity) },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return { token: `${content}.${this.#signature(content)}`, jti: claims.jti };
  }

  #verify(token: string, use: TokenUse): Claims {
    const [header, payload = ""] = token.split(".");
    const content = `${header}.${payload}`;
    if (!sameSecret(`${content}.${this.#signature(content)}`, token)) throw errors.invalidToken();
    // The cast is safe, because the signature shows that #sign wrote this payload.
    const claims = JSON.parse(Buffer.from(payload, "base64url").toString()) as Claims;
    if (claims.use !== use) throw errors.invalidToken();
    return claims;
  }

  #signature(content: string): string {
    return createHmac("sha256", this.#signingKey).update(content).digest("base64url");
  }
}

export const clientActor = (id: string) => `uaa-client:${id}`;
export const userActor = (id: string) => `uaa-user:${id}`;

// Hex never starts with a dash, which a command line would take for a flag.
function randomSecret(): string {
  return randomBytes(24).toString("hex");
}

function sameSecret(expected: string, given: string): boolean {
  const digest = (secret: string) => createHash("sha256").update(secret).digest();
  return timingSafeEqual(digest(expected), digest(given));
}
