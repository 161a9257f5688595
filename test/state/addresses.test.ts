import test from "ava";
import { quoted } from "../../src/secrets/text.js";
import { kindOf, nameOf } from "../../src/state/addresses/address.js";
import { parsePostgresAddress } from "../../src/state/addresses/postgres-address.js";
import { objectNameOf, parseS3Address } from "../../src/state/addresses/s3-address.js";
import { chosenWorkspace, inWorkspace } from "../../src/state/addresses/workspaces.js";
import { readStateFile } from "../../src/state/input.js";
import { oneSource } from "../../src/state/sources.js";
import { cli } from "../support/process.js";

test("an unknown scheme is refused by name, and is never taken for a file", (t) => {
  for (const scheme of ["gs", "azurerm", "S3A", "jdbc:postgresql"])
    t.throws(() => kindOf(`${scheme}://a/b`), { message: new RegExp(`scheme "${scheme}" is not supported`) });
  for (const mistyped of [
    "s3:/bucket/key",
    '"s3://bucket/key"',
    "host=db password=x",
    "postgres//u:p@db/x",
    "u:p@db/x",
  ])
    t.throws(() => kindOf(mistyped), { message: /not a valid URL/ });
  t.deepEqual(["s3.tfstate", "C:\\s", " S3://b/k\r\n", "postgresql://"].map(kindOf), [
    "file",
    "file",
    "s3",
    "postgres",
  ]);
});

test("a file keeps a name that looks like a user part", (t) => t.is(kindOf("env:prod@eu.tfstate"), "file"));

test("no message has a URL's user part or query, however it is mistyped", async (t) => {
  // Each of these is refused before any connection is made.
  const refused = [
    "mysql://secret1:secret2@127.0.0.1/db?x=secret3",
    "postgres://secret1:sec/ret2@127.0.0.1/db",
    "postgres://secret1:secret#secret2@127.0.0.1/db",
    "postgres://secret1:secret?secret2@127.0.0.1/db",
    "postgres://secret1:secret%zz@127.0.0.1/db",
    "postgres://127.0.0.1/db?secret1=secret2",
    "postgres://127.0.0.1/db?sslmode=secret1&password=a#secret2",
    "postgres://127.0.0.1/db?password=a#secret!",
    "postgres://127.0.0.1/db?port=secret1",
    "postgres:/secret1:secret2@127.0.0.1/db",
    "postgres://secret1:secret2@/secret3@127.0.0.1/db",
    "postgres://secret1:secret2",
    "postgres://secret1:secret2#secret3",
    "postgres//secret1:secret2@127.0.0.1/db?token=secret3",
    "postgre:/secret1:secret2@127.0.0.1/db",
    "secret1:secret2@127.0.0.1",
    "secret1:sec/ret2@127.0.0.1/db",
    "127.0.0.1/db?user=secret1&password=secret2",
    "mysql://127.0.0.1/db&password=secret1",
    "mysql://127.0.0.1:3306/db&password=a@secret1",
    "sqlserver://127.0.0.1;user=secret1;password=secret2",
    "host=127.0.0.1 user=secret1 password=secret2",
    "s3://secret1:sec/ret2@bucket/key",
    "s3://bucket/key?secret_key=secret1",
    "https://secret1:secret2@127.0.0.1/state?token=secret3",
  ];
  for (const source of refused) {
    for (const options of [{}, { workspace: "prod" }]) {
      const { message } = await t.throwsAsync(oneSource(source, options).then(readStateFile));
      t.notRegex(`${message} ${nameOf(source)} ${quoted(nameOf(source))}`, /secret|ret2/, source);
    }
  }
  t.is(nameOf(inWorkspace("postgres://u:p@db:5432/app?password=x", "prod")), "postgres://db:5432/app#prod");

  const { stderr } = await cli(["state", "inspect", "--stat=postgres://secret1:secret2@127.0.0.1/db?a=secret3", "x"]);
  t.regex(stderr, /unknown option '--stat=postgres:\/\/127.0.0.1\/db\n/);
});

test("a name that holds no credentials is shown whole", (t) => {
  for (const name of ["C:/a@b/x", "/kv/a:b@c?d=e", "a&b=c", "postgres://[::1]:5432#prod", "s3://b/env:/a@b/r&d"])
    t.is(quoted(nameOf(name)), `"${name}"`);
});

test("a workspace has the s3 backend's object name", (t) => {
  const objectName = (source, workspace) => objectNameOf(parseS3Address(inWorkspace(source, workspace)));

  t.is(objectName("s3://b/app/x.tfstate", "default"), "app/x.tfstate");
  t.is(objectName("s3://b/app/x.tfstate", "prod"), "env:/prod/app/x.tfstate");
  t.is(objectName("s3://b/env:/prod/x", "default"), "x");
  t.is(objectName("s3://b/x?workspace_key_prefix=ws", "prod"), "ws/prod/x");
  t.is(objectName("s3://b/x?workspace_key_prefix=", "prod"), "prod/x");
  t.is(objectName("s3://b/é +#%3F%25", "prod"), "env:/prod/é +#?%");
  t.throws(() => parseS3Address("s3://b/x?dynamodb_table=locks"), { message: /use_lockfile = true/ });
  t.throws(() => parseS3Address("s3://b/a/../x"), { message: /".." part/ });
});

test("a workspace that cannot be meant is refused", (t) => {
  t.is(chosenWorkspace("s3://b/env:/prod/x", {}), "prod");
  t.throws(() => chosenWorkspace("s3://b/env:/prod/x", { workspace: "dev" }), {
    message: /that of the workspace "prod"/,
  });
  t.throws(() => chosenWorkspace("x.tfstate", { workspace: "dev" }), { message: /Only s3:\/\/ and postgres:\/\// });
  for (const workspace of ["a/b", "..", "", "a b"])
    t.throws(() => chosenWorkspace("s3://b/x", { workspace }), { message: /cannot be a workspace's name/ });
});

test("a PostgreSQL setting comes from the URL, then from PG_CONN_STR for a bare URL, then from its variable", (t) => {
  const variables = { PG_CONN_STR: "postgres://u:p%40@one/db\r\n", PGHOST: "two", PGUSER: "v", PG_SCHEMA_NAME: "s" };
  const settings = (source) => {
    const { get, schema } = parsePostgresAddress(source, variables);
    return [get("host")?.text, get("user")?.text, get("password")?.text, schema];
  };

  t.deepEqual(settings("postgres://"), ["one", "u", "p@", "s"]);
  t.deepEqual(settings("postgres://?schema_name=own"), ["one", "u", "p@", "own"]);
  t.deepEqual(settings("postgres:///db"), ["two", "v", undefined, "s"]);
  t.deepEqual(settings("postgres://w:x@/db?host=/run/pg"), ["/run/pg", "w", "x", "s"]);
  t.deepEqual(settings("postgres://w@/db"), ["two", "w", undefined, "s"]);
  t.deepEqual(settings("postgres://w@[::1]/db"), ["::1", "w", undefined, "s"]);
  for (const PG_CONN_STR of ["host=one dbname=db", '"postgres://one/db"'])
    t.throws(() => parsePostgresAddress("postgres://", { PG_CONN_STR }), { message: /^PG_CONN_STR is not a postgres/ });
  t.throws(() => parsePostgresAddress("postgres://", { PGSERVICE: "x" }), { message: /PGSERVICE is not supported/ });
});

test("an empty setting in a query is refused where its default would lead to another state", (t) => {
  for (const name of ["schema_name", "table_name", "dbname", "host", "port"])
    t.throws(() => parsePostgresAddress(`postgres://db/app?${name}=`, {}), { message: new RegExp(`${name} is empty`) });
  for (const name of ["endpoint", "profile"])
    t.throws(() => parseS3Address(`s3://b/x?${name}=&region=eu-west-1`), { message: new RegExp(`${name} is empty`) });
  t.notThrows(() => parsePostgresAddress("postgres://db/app?password=&sslrootcert=", {}));
});

test("a PostgreSQL address with an empty schema or workspace is refused, and a named schema is kept", (t) => {
  for (const fragment of ["#", "#team/", "#/prod", "#/", "#team/prod/extra"])
    t.throws(
      () => parsePostgresAddress(`postgres://db/app${fragment}`, {}),
      { message: /#SCHEMA\/WORKSPACE/ },
      fragment,
    );
  t.like(parsePostgresAddress(inWorkspace("postgres://db/app#a%2Fb/prod", "dev"), {}), {
    schema: "a/b",
    workspace: "dev",
  });
});
