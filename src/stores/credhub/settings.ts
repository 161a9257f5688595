import * as v from "valibot";
import type { TlsSettings } from "../../http/tls.js";
import { Plaintext } from "../../secrets/plaintext.js";
import type { StoreArguments } from "../arguments.js";
import { StoreError } from "../errors.js";
import {
  type Environment,
  invalid,
  parseAddress,
  parseTimeout,
  readCertificates,
  readClientCertificate,
  type Setting,
  setting,
} from "../setting-sources.js";

interface OauthClient {
  id: string;
  secret: Plaintext<string>;
}

export type UaaLogin =
  | { method: "client_credentials"; client: OauthClient; sources: string }
  | { method: "password"; client: OauthClient; username: string; password: Plaintext<string>; sources: string }
  | { method: "saved_login"; client: OauthClient; accessToken: Plaintext<string>; refreshToken: Plaintext<string> };

type CredhubLogin = UaaLogin | { method: "mutual_tls"; certificate: Plaintext<{ cert: string; key: string }> };

export interface CredhubSettings {
  origin: string;
  login: CredhubLogin;
  tls: TlsSettings;
  proxy: Setting | undefined;
  /** `HTTPS_PROXY` and `NO_PROXY` are read from these variables. They describe the machine, and so take no prefix. */
  variables: NodeJS.ProcessEnv;
  timeoutMilliseconds: number;
}

export const cliClient: OauthClient = { id: "credhub_cli", secret: new Plaintext("") };

const savedSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    ApiURL: v.optional(v.string(), ""),
    AccessToken: v.optional(v.string(), ""),
    RefreshToken: v.optional(v.string(), ""),
    InsecureSkipVerify: v.optional(v.boolean(), false),
    CaCerts: v.nullish(v.array(v.string()), []),
  }),
);

/** CredHub is always https, and has no path prefix. */
const originOf = (address: Setting) => `https://${parseAddress(address).host}`;

export function resolveCredhubSettings(args: StoreArguments, environment: Environment): CredhubSettings {
  const named = setting("credhub_server", args.credhub_server) ?? environment.get("CREDHUB_SERVER");
  const given = givenLogin(args, environment);
  const saved = readSavedLogin(environment, { needed: !named || !given });
  const server = named ?? saved?.server;
  if (!server) {
    const { prefix } = environment;
    throw new StoreError(
      "settings",
      "No secret store is configured. " +
        `Set ${prefix}CREDHUB_SERVER or ${prefix}VAULT_ADDR, or their arguments in the provider block.`,
    );
  }

  const origin = originOf(server);
  // What the CLI saved, its tokens above all, is only for the server that it was saved for.
  const savedHere = saved && originOf(saved.server) === origin ? saved : undefined;
  const login = given ?? savedHere?.login;
  if (!login) {
    const { prefix } = environment;
    throw new StoreError(
      "settings",
      `No credentials are set for CredHub at ${origin}. ` +
        `Set ${prefix}CREDHUB_CLIENT and ${prefix}CREDHUB_SECRET, ` +
        `${prefix}CREDHUB_USERNAME and ${prefix}CREDHUB_PASSWORD, or ` +
        `${prefix}CREDHUB_CLIENT_CERT and ${prefix}CREDHUB_CLIENT_KEY${prefix ? "" : ', or run "credhub login"'}.`,
    );
  }

  const authorities = setting("ca_cert", args.ca_cert) ?? environment.get("CREDHUB_CA_CERT") ?? savedHere?.authorities;
  return {
    origin,
    login,
    tls: {
      authorities: authorities && readCertificates(authorities),
      // UAA often has a public certificate while CredHub has a private one.
      alsoPublicRoots: true,
      // A skip that the CLI saved must not weaken a login that was configured elsewhere.
      skipVerify: args.skip_ssl_validation ?? (!given && savedHere?.skipVerify),
    },
    proxy: setting("proxy", args.proxy) ?? environment.get("CREDHUB_PROXY"),
    variables: environment.variables,
    timeoutMilliseconds: parseTimeout(setting("timeout", args.timeout) ?? environment.get("CREDHUB_HTTP_TIMEOUT")),
  };
}

const pairs = {
  user: { args: ["username", "password"], variables: ["CREDHUB_USERNAME", "CREDHUB_PASSWORD"] },
  client: { args: ["client_id", "client_secret"], variables: ["CREDHUB_CLIENT", "CREDHUB_SECRET"] },
  certificate: { args: ["client_cert", "client_key"], variables: ["CREDHUB_CLIENT_CERT", "CREDHUB_CLIENT_KEY"] },
} as const;
type Pair = (typeof pairs)[keyof typeof pairs];

/** Arguments decide who logs in. A variable may supply the half that they leave out, unless it is somebody else's. */
function givenLogin(args: StoreArguments, environment: Environment): CredhubLogin | undefined {
  const fromArguments = (pair: Pair) => pair.args.map((name) => setting(name, args[name]));
  const fromVariables = (pair: Pair) => pair.variables.map((name) => environment.get(name));

  function halves(pair: Pair): [Setting | undefined, Setting | undefined] {
    const [who, proof] = fromArguments(pair);
    const [whoVariable, proofVariable] = fromVariables(pair);
    if (who && !proof && whoVariable && whoVariable.text.trim() !== who.text.trim()) {
      throw invalid(
        who,
        `differs from ${whoVariable.source}, so ${pair.variables[1]} is not used with it. ` +
          `Set ${pair.args[1]} too, or remove one of the two.`,
      );
    }
    return [who ?? whoVariable, proof ?? proofVariable];
  }

  function whole(pair: Pair, defaultWho?: Setting): [Setting, Setting] {
    const [who = defaultWho, proof] = halves(pair);
    if (who && proof) return [who, proof];
    const index = who ? 1 : 0;
    throw new StoreError(
      "settings",
      `${(who ?? proof)?.source} is set without its other half. ` +
        `Set ${environment.prefix}${pair.variables[index]}, or the argument ${pair.args[index]}.`,
    );
  }

  const inOrder = [pairs.user, pairs.client, pairs.certificate];
  // A lone client_id is no identity yet: it may be the OAuth client of a user who is named in variables.
  const byArguments = inOrder.find((pair) =>
    fromArguments(pair)
      .slice(pair === pairs.client ? 1 : 0)
      .some(Boolean),
  );
  const byVariables = inOrder.find((pair) => fromVariables(pair).some(Boolean));
  const clientId = setting("client_id", args.client_id);
  const namesClient = clientId && clientId.text !== cliClient.id;
  const chosen = byArguments ?? (namesClient && byVariables !== pairs.user ? pairs.client : byVariables);
  if (!chosen) return undefined;

  const [who, proof] = whole(chosen, chosen === pairs.client ? setting("client_id", cliClient.id) : undefined);
  const sources = `${who.source} and ${proof.source}`;
  if (chosen === pairs.certificate) {
    return { method: "mutual_tls", certificate: new Plaintext(readClientCertificate(who, proof)) };
  }
  if (chosen === pairs.client) {
    return {
      method: "client_credentials",
      client: { id: who.text.trim(), secret: new Plaintext(proof.text) },
      sources,
    };
  }
  const client = namesClient
    ? { id: clientId.text.trim(), secret: new Plaintext(halves(pairs.client)[1]?.text ?? "") }
    : cliClient;
  return { method: "password", client, username: who.text.trim(), password: new Plaintext(proof.text), sources };
}

function readSavedLogin(environment: Environment, { needed }: { needed: boolean }) {
  let file: Setting | undefined;
  try {
    file = environment.savedFile(".credhub", "config.json");
  } catch (error) {
    if (needed) throw error;
  }
  if (!file) return undefined;
  const parsed = v.safeParse(savedSchema, file.text);
  if (!parsed.success && needed) throw invalid(file, 'is damaged. Delete it and run "credhub login" again.');
  if (!parsed.success) return undefined;

  const { ApiURL, AccessToken, RefreshToken, InsecureSkipVerify, CaCerts } = parsed.output;
  const server = setting(`ApiURL in ${file.source}`, ApiURL);
  const login: CredhubLogin | undefined = ["", "revoked"].includes(AccessToken)
    ? undefined
    : {
        method: "saved_login",
        client: cliClient,
        accessToken: new Plaintext(AccessToken),
        refreshToken: new Plaintext(RefreshToken),
      };
  const authorities = setting(`CaCerts in ${file.source}`, CaCerts.join("\n"));
  return server && { server, login, authorities, skipVerify: InsecureSkipVerify };
}
