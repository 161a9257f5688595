import { onEachHost, onEachHostAndStore } from "../support/matrix.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

// Without a provider block, hosts add an error of their own that asks for one.
const twentyReads = `provider "credhub" {}
data "credhub_value" "many" {
  count = 20
  name  = "/db/\${count.index}"
}`;

onEachHostAndStore(
  "each bad read gives one error with its cause and the next step",
  async (t, host, { root, set, store, environment }) => {
    const user = await set(`${root}/user`, "user", { username: "app", password: "hunter2-canary" });
    const ws = await workspace(
      host,
      environment,
      `
data "credhub_value" "missing" { name = "${root}/missing" }
data "credhub_password" "wrong_type" { name = "${root}/user" }
data "credhub_value" "line_end" { name = "${root}/user\\n" }
data "credhub_value" "no_key" {
  name = "${root}/user"
  key  = "constructor"
}
data "credhub_user" "disagree" {
  name    = "${root}/other"
  cred_id = "${user.id}"
}`,
    );

    const { errors, text } = await ws.fails("plan");

    t.deepEqual(errors.sort(), [
      "Error: Invalid name",
      "Error: No such key in the secret",
      "Error: Not found in the store",
      "Error: Wrong secret type",
      "Error: name and cred_id disagree",
    ]);
    const meanings =
      store.server.product === "credhub" ? "does not exist, or this identity may not read it" : "does not exist";
    t.true(text.includes(`"${root}/missing" ${meanings}`));
    t.regex(text, /is of type user, which credhub_password does not read. Use credhub_user, or set key/);
    t.false(text.includes("hunter2"));
  },
);

onEachHost("validation points at the argument, without a server", async (t, host) => {
  const ws = await workspace(
    host,
    {},
    `
data "credhub_value" "nothing" {}
data "credhub_value" "fraction" {
  name          = "/a"
  versions_back = 1.5
}
ephemeral "credhub_value" "both" {
  cred_id       = "x"
  versions_back = 1
}`,
  );

  const { errors, text } = await ws.fails("validate");

  t.deepEqual(errors.sort(), ["Error: Invalid versions_back", "Error: No secret chosen", "Error: Two versions chosen"]);
  t.regex(text, /5: versions_back = 1.5 It must be a whole number/);
});

onEachHost("a wrong password is tried once and reported once", async (t, host) => {
  const { server, requests, environment } = await devServer(t);
  const login = { CREDHUB_USERNAME: server.user.name, CREDHUB_PASSWORD: "wrong-canary" };
  const ws = await workspace(host, { ...environment, ...login }, twentyReads);

  const { errors, text } = await ws.fails("plan");

  t.deepEqual(errors, ["Error: Login failed"]);
  t.regex(text, /refused the credentials of user "dev-user".* Check CREDHUB_USERNAME and CREDHUB_PASSWORD/);
  t.false(text.includes("wrong-canary"));
  t.deepEqual(requests, ["GET /info", "POST /oauth/token"]);
});

onEachHost("an untrusted certificate and a stopped server are each reported once", async (t, host) => {
  const { server, environment } = await devServer(t);
  const ws = await workspace(
    host,
    { ...environment, CREDHUB_CA_CERT: "", NODE_TLS_REJECT_UNAUTHORIZED: "0" },
    twentyReads,
  );

  const untrusted = await ws.fails("plan");
  await server.close();
  const down = await ws.fails("plan");

  t.deepEqual(untrusted.errors, ["Error: Cannot trust the store"]);
  t.regex(untrusted.text, /is not trusted .* Give the CA that signed it in ca_cert or CREDHUB_CA_CERT/);
  t.deepEqual(down.errors, ["Error: Cannot reach the store"]);
  t.regex(down.text, /ECONNREFUSED.* Check that the server is running/);
});

onEachHost("an address that is unknown at plan time never falls back to the variable", async (t, host) => {
  const [variable, argument] = [await devServer(t), await devServer(t)];
  const wanted = await argument.set("/db", "value", "x");
  const hcl = (dependency) => `
resource "terraform_data" "address" { input = "${argument.server.url}" }
provider "credhub" {
  credhub_server = terraform_data.address.output
  client_secret  = "${argument.server.client.secret}"
  ca_cert        = ${JSON.stringify(argument.server.caCertificate)}
}
data "credhub_value" "db" {
  name       = "/db"
  depends_on = [${dependency}]
}`;
  const ws = await workspace(host, variable.environment, hcl(""));

  t.deepEqual((await ws.fails("plan")).errors, ["Error: Provider settings are not known yet"]);
  ws.configure(hcl("terraform_data.address"));
  await ws.apply();

  t.is(ws.attributes("data.credhub_value.db").id, wanted.id);
  t.deepEqual(variable.requests, []);
});
