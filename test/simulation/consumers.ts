import { attribute } from "../../src/framework/schema.js";
import { provider } from "../../src/provider/provider.js";
import { createWorld } from "./create-world.js";
import { ref } from "./host/configuration.js";

export const [secret, promotion] = ["credhub_password.db", "credhub_promotion.db"];
export const secretName = "/secret/db";

/** Like a role of the postgresql provider, this role saves a new `password_wo_version` even if its update fails. */
function roleResource(database) {
  function set({ name, password_wo }) {
    if (database.failing.has(name)) return { computed: {}, failure: new Error(`The database refused ${name}.`) };
    database.passwords[name] = password_wo;
    database.updates++;
    database.afterUpdate?.();
    return { computed: {} };
  }
  return {
    name: "database_role",
    schema: {
      name: attribute.string("").required(),
      password_wo: attribute.string("").writeOnly(),
      password_wo_version: attribute.integer("").required(),
    },
    refresh: async (stored) => stored,
    planCreate: async () => ({}),
    planUpdate: async () => ({}),
    create: async ({ config }) => set(config),
    update: async ({ config }) => set(config),
    delete: async ({ state }) => void delete database.passwords[state.name],
  };
}

/** The world has a database whose roles consume one password. Roles in `database.failing` refuse a new password. */
export function createConsumerWorld(flavour, { provider: tested = provider, ...options } = {}) {
  const database = { passwords: {}, failing: new Set(), updates: 0 };
  const resources = [...tested.resources, roleResource(database)];
  return { ...createWorld(flavour, { ...options, provider: { ...tested, resources } }), database };
}

/** The blocks follow the staging pattern of the rotation guide. `settings` are arguments of the secret's resource. */
export function stagedPattern({ roles = ["app"], promotes = true, ...settings } = {}) {
  const role = (name) => ({
    name,
    password_wo: ref("ephemeral.credhub_password.db", "password"),
    password_wo_version: ref(secret, "revision"),
  });
  const consumers = Object.fromEntries(roles.map((name) => [`database_role.${name}`, role(name)]));
  return {
    [secret]: { name: secretName, rotate_interval: "90d", staged: true, ...settings },
    "ephemeral.credhub_password.db": { cred_id: ref(secret, "id") },
    ...consumers,
    ...(promotes && { [promotion]: { cred_id: ref(secret, "id"), depends_on: Object.keys(consumers) } }),
  };
}

export const user = "credhub_user.db";

/** The blocks follow the pattern with two logins. Each login is a role, and `others` consume every new password too. */
export function loginsPattern({ usernames = ["a", "b"], others = [], ...settings } = {}) {
  const blocks = usernames.flatMap((name) => [
    [`ephemeral.credhub_user.${name}`, { cred_id: ref(user, "logins", name, "id") }],
    [
      `database_role.${name}`,
      {
        name,
        password_wo: ref(`ephemeral.credhub_user.${name}`, "password"),
        password_wo_version: ref(user, "logins", name, "revision"),
      },
    ],
  ]);
  const roles = others.map((name) => [
    `database_role.${name}`,
    { name, password_wo: "-", password_wo_version: ref(user, "revision") },
  ]);
  return {
    [user]: { name: secretName, rotate_interval: "90d", usernames, ...settings },
    ...Object.fromEntries([...blocks, ...roles]),
    [promotion]: {
      cred_id: ref(user, "id"),
      depends_on: [...usernames, ...others].map((name) => `database_role.${name}`),
    },
  };
}
