import { Environment } from "../stores/setting-sources.js";

const prefix = "STATE_";
const stateVariable = /^STATE_(CREDHUB|VAULT|BAO|AWS)_/;
const connectionVariable =
  /^(CREDHUB_(SERVER|CA_CERT|PROXY|HTTP_TIMEOUT)|(VAULT|BAO)_(ADDR|NAMESPACE|CACERT|CACERT_BYTES|CAPATH|TLS_SERVER_NAME|SKIP_VERIFY|CLIENT_TIMEOUT|PROXY_ADDR|HTTP_PROXY))$/;

/**
 * The state may have an identity of its own. If any STATE_ variable for a store is set, credentials come from the
 * STATE_ variables alone. Without a STATE_ address, they are used on the ordinary server of the same product.
 */
export function stateEnvironment(variables: NodeJS.ProcessEnv): Environment {
  const isSet = (name: string) => Boolean(variables[name]?.trim());
  const products = Object.keys(variables).flatMap((name) => (isSet(name) && stateVariable.exec(name)?.[1]) || []);
  // STATE_AWS_ variables alone may be for a bucket. They cannot name a login to a store without STATE_VAULT_ ones.
  if (products.every((product) => product === "AWS")) return new Environment(variables);
  if (["CREDHUB_SERVER", "VAULT_ADDR", "BAO_ADDR"].some((name) => isSet(prefix + name)))
    return new Environment(variables, prefix);

  const shared = Object.entries(variables)
    .filter(
      ([name]) => connectionVariable.test(name) && products.includes(name.split("_")[0] ?? "") && !isSet(prefix + name),
    )
    .map(([name, value]) => [prefix + name, value]);
  return new Environment({ ...variables, ...Object.fromEntries(shared) }, prefix);
}
