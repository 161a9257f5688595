import { Plaintext } from "../../secrets/plaintext.js";
import { vaultAuthMethods } from "../arguments.js";
import { StoreError } from "../errors.js";
import { invalid, readSettingFile, type Setting } from "../setting-sources.js";
import type { Lifetime } from "../store.js";
import { savedToken } from "./saved-token.js";
import type { Sources, TextArgument, VaultSettings } from "./settings.js";

type Method = (typeof vaultAuthMethods)[number];

/** Credentials are fetched anew for each login, since files and cloud credentials are rotated under us. */
export type VaultLogin =
  | { method: "token"; check: string; token(): Promise<Plaintext<string>> }
  | {
      method: Exclude<Method, "token">;
      check: string;
      path: string[];
      body(): Promise<Plaintext<Record<string, string>>>;
    };

const serviceAccountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token";

const implied: [TextArgument, Method][] = [
  ["token", "token"],
  ["token_file", "token"],
  ["role_id", "approle"],
  ["secret_id", "approle"],
  ["jwt", "jwt"],
  ["jwt_file", "jwt"],
  ["username", "userpass"],
  ["password", "userpass"],
  ["aws_role_arn", "aws"],
];

function chooseMethod(lookUp: (name: TextArgument) => Setting | undefined): Method | undefined {
  const named = lookUp("auth_method");
  if (!named) return implied.find(([name]) => lookUp(name))?.[1];
  const method = vaultAuthMethods.find((known) => known === named.text.trim().toLowerCase());
  if (!method) throw invalid(named, `must be one of: ${vaultAuthMethods.join(", ")}.`);
  return method;
}

/** Arguments decide who logs in. Variables may supply what they leave out, unless they name somebody else. */
export function resolveLogin(settings: VaultSettings, lifetime: Lifetime): VaultLogin {
  const { sources, address } = settings;
  const variable = (name: TextArgument) => sources.variable(name.toUpperCase());
  const method = chooseMethod(sources.argument) ?? chooseMethod(variable) ?? "token";
  const used: string[] = [];
  /** The first name that is set wins, and every argument comes ahead of every variable. */
  const find = (...names: TextArgument[]) => {
    const candidates = [sources.argument, variable].flatMap((lookUp) =>
      names.map((name) => ({ name, found: lookUp(name) })),
    );
    const [first] = candidates.flatMap(({ name, found }) => (found ? [{ ...found, name }] : []));
    if (first) used.push(first.source);
    return first;
  };
  const text = (name: TextArgument) => find(name)?.text.trim();
  const need = (...names: [TextArgument, ...TextArgument[]]) =>
    find(...names) ?? missing(names[0], method, sources, address);
  const secretOf = (who: TextArgument, name: TextArgument) => {
    const [given, ambient] = [sources.argument(who), variable(who)];
    if (!given || !ambient || given.text.trim() === ambient.text.trim() || sources.argument(name)) return find(name);
    throw invalid(
      given,
      `differs from ${ambient.source}, so the variables' credentials are not used with it. ` +
        `Set ${name} too, or remove one of the two.`,
    );
  };
  const contents = (found: Setting & { name: string }) =>
    (found.name.endsWith("_file") ? readSettingFile(found) : found.text).trim();

  if (method === "token") {
    const inherited = sources.inherited("TOKEN");
    const given = find("token", "token_file") ?? (inherited && { ...inherited, name: "token" });
    const { source, read } = given
      ? { source: given.source, read: () => contents(given) }
      : (savedToken(settings) ?? missing("token", method, sources, address));
    const token = async () => {
      const text = (await read())?.trim();
      if (!text) throw new StoreError("settings", `The token file (${source}) is empty. Check what writes it.`);
      return new Plaintext(text);
    };
    return { method, check: source, token };
  }

  const mount = (text("auth_mount") ?? method).split("/").filter(Boolean);
  const path = ["auth", ...mount.slice(mount[0] === "auth" && mount.length > 1 ? 1 : 0), "login"];
  const login = (
    fields: () => Record<string, string | undefined> | Promise<Record<string, string | undefined>>,
    ...more: string[]
  ): VaultLogin => ({
    method,
    check: used.join(", ") || "the role",
    path: [...path, ...more],
    body: async () =>
      new Plaintext(
        Object.fromEntries(Object.entries(await fields()).flatMap(([key, value]) => (value ? [[key, value]] : []))),
      ),
  });

  switch (method) {
    case "approle": {
      const fields = { role_id: need("role_id").text.trim(), secret_id: secretOf("role_id", "secret_id")?.text.trim() };
      return login(() => fields);
    }
    case "userpass": {
      const username = need("username").text.trim();
      const password = (secretOf("username", "password") ?? need("password")).text;
      return login(() => ({ password }), username);
    }
    case "jwt":
    case "kubernetes": {
      const inPod = {
        name: "jwt_file",
        source: `The service account's token, ${serviceAccountToken},`,
        text: serviceAccountToken,
      };
      const role = method === "jwt" ? text("role") : need("role").text.trim();
      const jwt = method === "jwt" ? need("jwt", "jwt_file") : (find("jwt", "jwt_file") ?? inPod);
      return login(() => ({ role, jwt: contents(jwt) }));
    }
    case "cert": {
      if (!settings.tls.client) missing("client_cert", method, sources, address);
      const name = text("role");
      return login(() => ({ name }));
    }
    case "aws": {
      const role = text("role");
      const options = { roleArn: text("aws_role_arn"), region: text("aws_region"), serverId: text("aws_header_value") };
      return login(async () => {
        const { signCallerIdentity } = await import("./aws.js");
        return { role, ...(await signCallerIdentity(options, settings, lifetime)) };
      });
    }
  }
}

function missing(
  name: TextArgument,
  method: Method,
  { variableName, otherServer, environment }: Sources,
  address: string,
): never {
  const ignored = otherServer
    ? ` Variables and the saved token are not used, because ${otherServer.source} names another server.`
    : "";
  const orLogin = method === "token" && !environment.prefix ? ', run "vault login", or choose another auth_method' : "";
  throw new StoreError(
    "settings",
    `The ${method} login to Vault at ${address} has no ${name}. ` +
      `Set ${variableName(name.toUpperCase())} or the argument vault.${name}${orLogin}.${ignored}`,
  );
}
