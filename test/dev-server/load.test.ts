import { randomUUID } from "node:crypto";
import test from "ava";
import { startDevServer } from "../../src/dev-server/server.js";
import { parseJson } from "../../src/secrets/json.js";
import { compatFile, logIn, start } from "./harness.js";

const file = (...credentials) => JSON.stringify({ credentials });

test("every recorded version and permission reads back as it was recorded", async (t) => {
  const { api } = await start(t, { load: compatFile });
  const { credentials, permissions } = parseJson(compatFile);

  for (const entry of credentials) {
    t.deepEqual(parseJson((await api.send("GET", `/api/v1/data/${entry.id}`)).raw), entry);
  }
  for (const entry of permissions) t.deepEqual(await api.ok("GET", `/api/v2/permissions/${entry.uuid}`), entry);
});

test("the file's order decides which version is newest, whatever the times say", async (t) => {
  const version = (value, version_created_at) => ({ name: "/a", type: "value", value, version_created_at });
  const { api } = await start(t, {
    load: file(version("new", "2020-01-01T00:00:00Z"), version("old", "2099-01-01T00:00:00Z")),
  });
  await api.set("/a", "value", "written");

  t.deepEqual(
    (await api.read("/a")).map(({ value }) => value),
    ["written", "new", "old"],
  );
});

test("an entry needs only a name, a type and a value", async (t) => {
  const { api } = await start(t, {
    load: file({ name: "db", type: "user", value: { password: "p" } }),
    now: () => 1500,
  });
  const [version] = await api.read("/db");

  t.like(version, { name: "/db", metadata: null, version_created_at: "1970-01-01T00:00:01Z" });
  t.regex(version.id, /^[0-9a-f-]{36}$/);
  t.regex(version.value.password_hash, /^\$6\$/);
  t.deepEqual(await api.read("/db"), [version]);
});

test("a loaded certificate is linked to its loaded CA", async (t) => {
  const { api } = await start(t, { load: compatFile });

  t.deepEqual(await api.ok("POST", "/api/v1/bulk-regenerate", { signed_by: "/compat/certificate/ca" }), {
    regenerated_credentials: ["/compat/certificate/typical"],
  });
});

test("loaded permissions are enforced", async (t) => {
  const { server } = await start(t, { load: compatFile });
  const reader = await logIn(server, server.addClient("reader"));

  t.deepEqual(await reader.find("path=/"), ["/compat/password/minimal"]);
});

test("5,000 versions of one name and 10,000 names load and are served", async (t) => {
  const versions = Array.from({ length: 5000 }, (_, age) => ({ name: "/long", type: "value", value: `age-${age}` }));
  const names = Array.from({ length: 10_000 }, (_, index) => ({ name: `/wide/${index}`, type: "value", value: "v" }));
  const { api } = await start(t, { load: JSON.stringify({ credentials: [...versions, ...names] }) });

  t.like(await api.read("/long", "&current=true"), [{ value: "age-0" }]);
  t.is((await api.read("/long")).length, 5000);
  t.deepEqual(
    await api.find("path=/wide"),
    names.map(({ name }) => name),
  );
});

const canary = "canary-secret";
const good = { name: "/a", type: "value", value: canary };
const yamlValue = (value) => `credentials:\n  - name: /a\n    type: value\n    value: ${value}\n`;
const id = randomUUID();
const grant = { path: "/a", actor: "uaa-client:x", operations: ["read"] };

for (const [fault, load, message] of [
  ["broken JSON", `{"credentials": [${canary}`, /the file: It is not valid JSON \(at character 18\)/],
  ["broken YAML", `credentials:\n  - value: "${canary}\n`, /the file: It is not valid YAML \(at line 3: /],
  ["a repeated YAML key", `${canary}: 1\n${canary}: 2`, /at line 2: a key is repeated/],
  ["text that YAML takes for a tag", yamlValue(`!${canary}`), /at line 4: put quotes around/],
  ["text that YAML takes for an alias", yamlValue(`*${canary}`), /at line 4: put quotes around/],
  ["a number that JSON lacks", yamlValue("0x1F"), /at line 4: write the number as JSON does/],
  ["YAML that contains itself", "credentials: &a [*a]", /nested more than 100 levels|too many YAML aliases/],
  ["a bare list", JSON.stringify([good]), /the file: It must be a JSON object/],
  ["no lists", "{}", /no "credentials" list/],
  ["a misspelt list", JSON.stringify({ data: [good] }), /"data" is not one of its keys \(credentials, permissions\)/],
  ["an entry that is text", file(canary), /credentials\[0\]: It must be a JSON object/],
  ["an unknown key", file(good, { ...good, vaule: canary }), /credentials\[1\] \("\/a"\): "vaule" is not one of/],
  ["a numeric name", file({ ...good, name: 1 }), /credentials\[0\]: "name" has the wrong JSON type/],
  ["a bad name", file({ ...good, name: "/a b" }), /\("\/a b"\): Credential names may only include/],
  ["an unknown type", file({ ...good, type: canary }), /"type" must be one of value, password/],
  ["two types for one name", file(good, { ...good, type: "password" }), /It is a value, but a later entry/],
  ["a value of the wrong shape", file({ ...good, type: "user" }), /"value" does not have the shape/],
  ["an unknown part of a value", file({ ...good, type: "rsa", value: { key: canary } }), /"value" includes .* 'key'/],
  ["a bad certificate", file({ ...good, type: "certificate", value: { certificate: canary } }), /not a valid X509/],
  ["a bad id", file({ ...good, id: canary }), /"id" must be a UUID/],
  ["a repeated id", file({ ...good, id }, { ...good, id }), /Another entry has the same "id"/],
  ["a bad time", file({ ...good, version_created_at: "May 1" }), /"version_created_at" must look like/],
  ["a transitional value", file({ ...good, transitional: true }), /Only a certificate/],
  [
    "a repeated permission",
    JSON.stringify({ permissions: [grant, grant] }),
    /permissions\[1\] .* already has an entry/,
  ],
]) {
  test(`a file with ${fault} is refused with the place and the cause, and no value`, async (t) => {
    const error = await t.throwsAsync(startDevServer({ load }), { message });

    t.regex(error.message, /(Correct the file|Write it as)/);
    t.false(error.message.includes(canary));
  });
}
