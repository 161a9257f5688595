import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import test from "ava";
import { inWorkspace } from "../../src/state/addresses/workspaces.js";
import { Locked, lockWithId, newLock, whileLocked } from "../../src/state/locations/location.js";
import { openWorkspaceLocation } from "../../src/state/locations/open-location.js";
import { listStates as listRows } from "../../src/state/locations/postgres/listing.js";
import { listStates as listObjects } from "../../src/state/locations/s3/listing.js";
import { refusingPort } from "../http/harness.js";
import { listen, loopbackCertificate } from "../support/fault-proxy.js";
import { startPostgres } from "../support/postgres.js";
import { temporaryFolder, until } from "../support/process.js";
import { keysOf, s3Error, s3Proxy } from "../support/s3.js";
import { onEachTeamBackend, stopServers, teamBackends, unavailable, writeCutter } from "../support/team-backends.js";

test.after.always(stopServers);

// The state is large enough to take several packets, and several of the slices in which a row is read.
const stateText = (serial) => JSON.stringify({ lineage: "one", serial, filler: `é'\\${serial}`.repeat(50_000) });
const state = (serial) => Buffer.from(stateText(serial));

async function open(t, { source, environment }, changes = {}) {
  const location = await openWorkspaceLocation(source, { ...environment, ...changes });
  t.teardown(() => location.close());
  return location;
}

async function store(t, backend, bytes = state(1)) {
  const location = await open(t, backend);
  await whileLocked(location, "test", (id) => location.write(bytes, id));
}

/** The run holds the lock, and has read the first state. */
async function running(t, backend, changes = {}) {
  await store(t, backend);
  const location = await open(t, backend, changes);
  const lock = newLock("apply");
  await location.lock(lock);
  await location.read();
  return { ...location, held: lock, save: (serial) => location.write(state(serial), lock.ID) };
}

onEachTeamBackend("each workspace has its own state and lock", async (t, backend) => {
  const prod = { ...backend, source: inWorkspace(backend.source, "prod") };
  const other = await open(t, prod);
  t.is(await other.read(), undefined);
  await store(t, prod, state(7));
  await running(t, backend);

  t.true((await other.read()).equals(state(7)));
  t.true((await backend.stored("prod")) === stateText(7));
  t.true((await other.workspaces()).includes("prod"));
  await whileLocked(other, "test", (id) => other.remove(id));
  t.is(await backend.stored("prod"), undefined);
  t.true((await backend.stored()) === stateText(1));
});

onEachTeamBackend("of many runs that lock at once, one gets the lock", async (t, backend) => {
  // The first round also races to create the table and the row.
  for (const serial of [1, 2]) {
    const runs = await Promise.all([1, 2, 3, 4].map(async () => ({ at: await open(t, backend), lock: newLock("x") })));
    const outcomes = await Promise.allSettled(runs.map(({ at, lock }) => at.lock(lock)));
    const winners = runs.filter((_, index) => outcomes[index].status === "fulfilled");

    t.is(winners.length, 1);
    for (const { reason } of outcomes.filter(({ status }) => status === "rejected"))
      t.true(reason instanceof Locked, reason.message);
    const [{ at, lock }] = winners;
    await at.lock(lock);
    await at.read();
    await at.write(state(serial), lock.ID);
    await t.throwsAsync((await open(t, backend)).lock(newLock("x")), { instanceOf: Locked });
    await t.throwsAsync(at.write(state(9), "another id"));
    await t.throwsAsync(at.unlock(lockWithId("another id")), { instanceOf: Locked });
    await at.unlock(lock);
    t.true((await backend.stored()) === stateText(serial));
  }
});

onEachTeamBackend("a state that this run has not seen is never overwritten", async (t, backend) => {
  const run = await running(t, backend);
  await backend.overwrite("written without the lock");

  await t.throwsAsync(run.save(2), { message: /Someone else changed the stored state/ });
  await run.unlock(run.held);
  await t.throwsAsync(store(t, backend), { message: /Someone else changed the stored state/ });
  t.is(await backend.stored(), "written without the lock");
});

onEachTeamBackend(
  "a dropped connection, a 503 and a lost reply each end in the new state",
  async (t, backend, name) => {
    const proxy = await writeCutter(t, backend);
    const run = await running(t, backend, proxy.environment);
    const faults = [
      { after: 0 },
      { after: 100_000 },
      { after: "all" },
      ...(name === "s3"
        ? [0, "all"].map((after) => ({ after, act: unavailable }))
        : [{ after: 100_000, lingers: true }]),
    ];

    for (const [index, fault] of faults.entries()) {
      proxy.fault = fault;
      await run.save(index + 2);
      t.true((await backend.stored()) === stateText(index + 2));
      await t.throwsAsync((await open(t, backend)).lock(newLock("x")), { instanceOf: Locked });
    }
    t.is(proxy.strikes, faults.length);
  },
);

onEachTeamBackend("a workspace's first write survives a lost reply too", async (t, backend, name) => {
  const proxy = await writeCutter(t, name === "s3" ? backend : { ...backend, writeStart: /INSERT INTO/ });
  proxy.fault = { after: "all" };

  await store(t, { ...backend, environment: proxy.environment });

  t.is(proxy.strikes, 1);
  t.true((await backend.stored()) === stateText(1));
});

test("postgres: a lock that a broken connection lost is taken again, and a write from the gap is kept", async (t) => {
  const backend = await teamBackends.postgres();
  const run = await running(t, backend);
  const holders = () =>
    backend.query(
      "SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND datname = $1",
      [backend.database],
    );
  const [{ pid }] = await holders();

  await backend.query("SELECT pg_terminate_backend($1)", [pid]);
  await until(async () => (await holders()).some((holder) => holder.pid !== pid));
  await run.save(2);
  await backend.query("SELECT pg_terminate_backend($1)", [(await holders())[0].pid]);
  await backend.overwrite("written in the gap");

  await t.throwsAsync(run.save(3), { message: /Someone else changed/ });
  t.is(await backend.stored(), "written in the gap");
});

test("s3: a run whose lock was forced open writes nothing", async (t) => {
  const backend = await teamBackends.s3();
  const run = await running(t, backend);
  const other = await open(t, backend);

  await other.unlock(lockWithId(run.held.ID));
  await t.throwsAsync(run.save(2), { message: /released by someone else/ });
  await other.lock(newLock("x"));
  await t.throwsAsync(run.save(2), { instanceOf: Locked });
  t.true((await backend.stored()) === stateText(1));
});

test("s3: a lock whose reply is lost is still ours", async (t) => {
  const backend = await teamBackends.s3();
  const proxy = await writeCutter(t, { ...backend, writeStart: /^PUT \S+\.tflock/ });
  proxy.fault = { after: "all" };

  await store(t, { ...backend, environment: proxy.environment });

  t.is(proxy.strikes, 1);
  t.is(await backend.server.get(`${backend.key}.tflock`), undefined);
});

/** `answer` sees every request, and returns the reply as `[status, body]`. */
async function mockServer(t, answer) {
  const server = createServer(async (request, response) => {
    const [status, body] = answer(request, await text(request));
    response.writeHead(status, { etag: '"1"' }).end(body);
  });
  return `http://127.0.0.1:${await listen(t, server)}`;
}

test("s3: a server that ignores conditions is refused, and left with no lock", async (t) => {
  let lockFile;
  const AWS_ENDPOINT_URL = await mockServer(t, ({ method }, body) => {
    if (method !== "GET") lockFile = method === "PUT" ? body : undefined;
    return [200, method === "GET" ? lockFile : ""];
  });
  const location = await open(t, await teamBackends.s3(), { AWS_ENDPOINT_URL });

  await t.throwsAsync(location.lock(newLock("x")), { message: /ignores conditional writes/ });
  t.is(lockFile, undefined);
});

test("s3: a denied or misdirected read is never taken for no state", async (t) => {
  const backend = await teamBackends.s3();
  await store(t, backend);
  const read = async (changes, source = backend.source) => (await open(t, { ...backend, source }, changes)).read();

  await t.throwsAsync(read(keysOf("lister")), { message: /403 \(AccessDenied\)/ });
  await t.throwsAsync(read({ AWS_SECRET_ACCESS_KEY: "wrong" }), { message: /SignatureDoesNotMatch/ });
  await t.throwsAsync(read({}, "s3://no-such-bucket/key"), { message: /NoSuchBucket/ });
  for (const body of ["", "<html>Not here, canary</html>"]) {
    const { message } = await t.throwsAsync(read({ AWS_ENDPOINT_URL: await mockServer(t, () => [404, body]) }));
    t.regex(message, /^S3 answered HTTP 404 to a request to read\. Check the endpoint, and the server's log\.$/);
  }
});

test("postgres: a denied or misdirected read is never taken for no state", async (t) => {
  const backend = await teamBackends.postgres();
  await store(t, backend);
  const role = { PGUSER: backend.database, PGPASSWORD: "reader" };
  const read = async (changes, source = backend.source) => (await open(t, { ...backend, source }, changes)).read();
  await backend.query(`CREATE ROLE ${role.PGUSER} LOGIN PASSWORD 'reader'`);

  await t.throwsAsync(read(role), { message: /denied permission/ });
  await backend.query(`GRANT USAGE ON SCHEMA terraform_remote_state TO ${role.PGUSER}`);
  await t.throwsAsync(read(role), { message: /denied permission/ });
  await backend.query(`GRANT SELECT ON terraform_remote_state.states TO ${role.PGUSER}`);
  t.truthy(await read(role));
  await backend.query("ALTER TABLE terraform_remote_state.states ENABLE ROW LEVEL SECURITY");
  await t.throwsAsync(read(role), { message: /Row-level security/ });
  await t.throwsAsync(read({ PGPASSWORD: "wrong" }), { message: /refused the login/ });
  await t.throwsAsync(read({}, "postgres:///missing"), { message: /database does not exist/ });
  await t.throwsAsync(read({ PGSSLMODE: "" }), { message: /does not offer TLS/ });
});

test("postgres: verify-full checks the server's certificate, and the files in ~/.postgresql count", async (t) => {
  const { certificate, private_key } = await loopbackCertificate();
  const HOME = temporaryFolder();
  const [pem, rules] = [join(HOME, "server.pem"), join(HOME, "hba.conf")];
  writeFileSync(pem, `${certificate}\n${private_key}`, { mode: 0o600 });
  writeFileSync(rules, "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n");
  const files = ["cert", "key", "ca"].map((name) => `--ssl_${name}_file=${pem}`);
  const { environment } = await startPostgres(t, ["--ssl=on", `--hba_file=${rules}`, ...files]);
  const storeWith = (changes) =>
    store(t, { source: "postgres:///postgres?sslmode=verify-full", environment: { ...environment, HOME, ...changes } });

  await t.throwsAsync(storeWith({}), { message: /TLS with PostgreSQL on port \d+ failed/ });
  await t.throwsAsync(storeWith({ PGSSLROOTCERT: certificate }), { message: /refused the login/ });
  mkdirSync(join(HOME, ".postgresql"));
  const defaults = { "root.crt": certificate, "postgresql.crt": certificate, "postgresql.key": private_key };
  for (const [name, text] of Object.entries(defaults)) writeFileSync(join(HOME, ".postgresql", name), text);
  await t.notThrowsAsync(storeWith({}));
});

test("s3: the STATE_ variables give the bucket an identity of its own, or a role", async (t) => {
  const backend = await teamBackends.s3();
  await store(t, backend);
  const requests = [];
  const STATE_AWS_ENDPOINT_URL_STS = await mockServer(t, ({ headers }, body) => {
    requests.push(`${headers.authorization} ${body}`);
    const keys = "<AccessKeyId>admin</AccessKeyId><SecretAccessKey>admin-secret</SecretAccessKey>";
    return [
      200,
      `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    ];
  });
  const read = async (changes) => (await open(t, backend, { ...keysOf("lister"), ...changes })).read();

  t.truthy(await read({ STATE_AWS_ACCESS_KEY_ID: "admin", STATE_AWS_SECRET_ACCESS_KEY: "admin-secret\r\n" }));
  await t.throwsAsync(read({ STATE_AWS_ACCESS_KEY_ID: "admin" }), { message: /is set alone/ });
  t.truthy(await read({ STATE_AWS_ROLE_ARN: "arn:aws:iam::1:role/state", STATE_AWS_ENDPOINT_URL_STS }));
  t.regex(requests.join(), /Credential=lister\/.*RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fstate/);
});

test("s3: a role takes the settings of the s3 backend's assume_role, or a web identity token", async (t) => {
  const backend = await teamBackends.s3();
  await store(t, backend);
  let request;
  const STATE_AWS_ENDPOINT_URL_STS = await mockServer(t, ({ headers }, body) => {
    request = { ...Object.fromEntries(new URLSearchParams(body)), scope: headers.authorization?.split("/")[2] };
    const keys = "<AccessKeyId>admin</AccessKeyId><SecretAccessKey>admin-secret</SecretAccessKey>";
    const [result, response] = ["Result", "Response"].map((part) => request.Action + part);
    return [200, `<${response}><${result}><Credentials>${keys}</Credentials></${result}></${response}>`];
  });
  const role = "role_arn=arn:x duration=1h policy={} policy_arns=a policy_arns=b tags.team=c transitive_tag_keys=team";
  const source = `${backend.source}?sts_region=eu-west-1${` ${role}`.replaceAll(" ", "&assume_role.")}`;
  const read = async (changes) =>
    (await open(t, { ...backend, source }, { STATE_AWS_ENDPOINT_URL_STS, ...changes })).read();
  const shared = { RoleArn: "arn:x", DurationSeconds: "3600", Policy: "{}", "PolicyArns.member.2.arn": "b" };

  t.truthy(await read(keysOf("lister")));
  t.like(request, { ...shared, scope: "eu-west-1", "Tags.member.1.Value": "c", "TransitiveTagKeys.member.1": "team" });
  t.truthy(await read({ STATE_AWS_WEB_IDENTITY_TOKEN: "a-token\n" }));
  t.like(request, { ...shared, WebIdentityToken: "a-token" });
  await t.throwsAsync(open(t, { ...backend, source: `${backend.source}?assume_role.duration=1h` }), {
    message: /is set without a role/,
  });
});

test("s3: the address can name the file that holds its profile", async (t) => {
  const backend = await teamBackends.s3();
  const file = join(temporaryFolder(), "credentials");
  writeFileSync(file, "[state]\naws_access_key_id = admin\naws_secret_access_key = admin-secret\n");
  const source = `${backend.source}?profile=state&shared_credentials_files=${file}`;

  await t.notThrowsAsync(store(t, { source, environment: { ...backend.environment, ...keysOf("lister") } }));
});

async function behind(t, quirk) {
  const backend = await teamBackends.s3();
  const AWS_ENDPOINT_URL = await s3Proxy(t, backend.server, quirk);
  return { ...backend, environment: { ...backend.environment, AWS_ENDPOINT_URL } };
}

const ifMatchQuirks = {
  "no If-Match": ({ headers }) => headers["if-match"] && s3Error(501, "NotImplemented"),
  "no quoted ETag": ({ headers }) => headers["if-match"]?.includes('"') && s3Error(412, "PreconditionFailed"),
};

for (const [name, quirk] of Object.entries(ifMatchQuirks)) {
  test(`s3: where the server takes ${name}, a state that this run has not seen is still not overwritten`, async (t) => {
    const backend = await behind(t, quirk);
    const run = await running(t, backend);
    await run.save(2);
    await backend.overwrite("written without the lock");

    await t.throwsAsync(run.save(3), { message: /Someone else changed the stored state/ });
    await run.unlock(run.held);
    t.is(await backend.server.get(`${backend.key}.tflock`), undefined);
  });
}

test("s3: a write is repeated after each error that the AWS SDK repeats, and after no other", async (t) => {
  const errors = [];
  const run = await running(t, await behind(t, ({ method }) => method === "PUT" && errors.shift()));

  errors.push(s3Error(400, "RequestTimeout"), s3Error(500, "InternalError"), s3Error(400, "Throttling"));
  await run.save(2);
  t.deepEqual(errors, []);
  errors.push(s3Error(400, "EntityTooLarge"));
  await t.throwsAsync(run.save(3), { message: /HTTP 400/ });
});

test("s3: as with the hosts, a KMS key counts only with encrypt, and each object gets its own tags", async (t) => {
  const seen = new Map();
  const backend = await behind(t, ({ method, key, headers }) => {
    const sent = [headers["x-amz-server-side-encryption-aws-kms-key-id"], headers["x-amz-tagging"]];
    if (method === "PUT") seen.set(key.endsWith(".tflock") ? "lock" : "state", sent);
    for (const name of Object.keys(headers)) if (name.includes("encryption")) delete headers[name];
  });
  const storeAt = (query) => store(t, { ...backend, source: `${backend.source}${seen.size}?kms_key_id=k&${query}` });

  await storeAt("state_tags.a=1%262&lock_tags.b=2");
  t.deepEqual(Object.fromEntries(seen), { state: [undefined, "a=1%262"], lock: [undefined, "b=2"] });
  await storeAt("encrypt=true");
  t.deepEqual(Object.fromEntries(seen), { state: ["k", undefined], lock: ["k", undefined] });
});

test("s3: a state opens whether or not it is under the customer's key, and never loses that key", async (t) => {
  const backend = await teamBackends.s3();
  const key = { AWS_SSE_CUSTOMER_KEY: `${Buffer.alloc(32, 7).toString("base64")}\r\n` };
  await store(t, backend);

  for (const [index, query] of ["?encrypt=true", ""].entries()) {
    const location = await open(t, { ...backend, source: backend.source + query }, key);
    t.true((await location.read()).equals(state(index + 1)));
    await whileLocked(location, "test", (id) => location.write(state(index + 2), id));
    await t.throwsAsync((await open(t, backend)).read(), { message: /set AWS_SSE_CUSTOMER_KEY/ });
  }
  await t.throwsAsync(open(t, backend, { AWS_SSE_CUSTOMER_KEY: "short" }), { message: /is not a key/ });
});

test("s3: a rewrite keeps an ACL that grants more than the owner's control, but not for plaintext", async (t) => {
  const grant = (id, permission) =>
    `<Grant><Grantee xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="CanonicalUser"><ID>${id}</ID></Grantee><Permission>${permission}</Permission></Grant>`;
  const grants = grant("us", "FULL_CONTROL") + grant("them", "READ");
  let sent;
  const backend = await behind(t, ({ method, query, headers }) => {
    if (method === "PUT") sent = [headers["x-amz-grant-full-control"], headers["x-amz-grant-read"]];
    const body = `<AccessControlPolicy><Owner><ID>us</ID></Owner><AccessControlList>${grants}</AccessControlList></AccessControlPolicy>`;
    return query.has("acl") && { status: 200, body };
  });
  const run = await running(t, backend);

  await run.keepSettings({ isPlaintext: false });
  await run.save(2);
  t.deepEqual(sent, ['id="us"', 'id="them"']);

  await run.keepSettings({ isPlaintext: true });
  await run.save(3);
  t.deepEqual(sent, [undefined, undefined]);
});

onEachTeamBackend("the check that a run can save changes nothing, with or without a state", async (t, backend) => {
  const location = await open(t, backend);
  const check = () => whileLocked(location, "test", location.checkWritable);

  await check();
  t.is(await backend.stored(), undefined);
  const run = await running(t, backend);
  await run.checkWritable(run.held.ID);
  t.true((await backend.stored()) === stateText(1));
  await run.save(2);
});

test("postgres: a role that can lock but not write is found out, whether a privilege or a policy stops it", async (t) => {
  const backend = await teamBackends.postgres();
  await store(t, backend);
  const [role, table] = [backend.database, "terraform_remote_state.states"];
  await backend.query(`CREATE ROLE ${role} LOGIN PASSWORD 'x'; GRANT USAGE ON SCHEMA terraform_remote_state TO ${role};
    GRANT SELECT ON ${table} TO ${role}; GRANT USAGE ON global_states_id_seq TO ${role}`);
  const location = await open(t, backend, { PGUSER: role, PGPASSWORD: "x" });
  const check = () => whileLocked(location, "test", location.checkWritable);

  await t.throwsAsync(check(), { message: /denied permission/ });
  await backend.query(`GRANT INSERT, UPDATE ON ${table} TO ${role}`);
  await check();
  await backend.query(`ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY;
    CREATE POLICY reads ON ${table} FOR SELECT USING (true); CREATE POLICY adds ON ${table} FOR INSERT WITH CHECK (true)`);
  await t.throwsAsync(check(), { message: /Row-level security keeps this role from writing/ });
});

test("postgres: of several hosts the one that answers is used, and sslmode=prefer does without TLS", async (t) => {
  const backend = await teamBackends.postgres();
  const hosts = `127.0.0.1:${await refusingPort(t)},127.0.0.1:${backend.port}`;
  const source = `postgres://${hosts}/${backend.database}?target_session_attrs=read-write&sslmode=prefer`;

  await store(t, { ...backend, source });

  t.true((await backend.stored()) === stateText(1));
});

test("s3: a region in quotes is named as the cause", async (t) => {
  const opening = open(t, await teamBackends.s3(), { AWS_REGION: '"us-east-1"' });

  await t.throwsAsync(opening, { message: /^AWS_REGION is not a region's name/ });
});

test("s3: a prefix covers the states of every workspace below it, whatever their names", async (t) => {
  const { server, everything, environment } = await teamBackends.s3();
  const prefix = everything.replace("s3://state/", "");
  const states = [`${prefix}a.tfstate`, `${prefix}deep/é +?%`, `env:/prod/${prefix}a.tfstate`];
  for (const name of states) await server.put(name, stateText(1));
  for (const name of [`${prefix}a.tfstate.tflock`, `${prefix}notes`, "env:/prod/elsewhere.tfstate"])
    await server.put(name, "{}");
  await server.put(`${prefix}.keep`, Buffer.alloc(0));

  const sources = await listObjects(everything, undefined, environment);

  t.deepEqual(
    sources.map(decodeURIComponent),
    states.map((name) => `s3://state/${name}`),
  );
  t.truthy(await (await open(t, { source: sources[1], environment })).read());
  t.deepEqual(await listObjects(everything, "prod", environment), [sources[2]]);
});

test("postgres: schema_name=* covers every schema, whatever its name", async (t) => {
  const { source, environment } = await teamBackends.postgres();
  for (const [index, schema] of ['a"; DROP/é', "b"].entries())
    await store(t, { source: `${source}?schema_name=${encodeURIComponent(schema)}#prod`, environment }, state(index));

  const sources = await listRows(`${source}?schema_name=*`, undefined, environment);

  t.is(sources.length, 2);
  for (const [index, one] of sources.entries())
    t.true((await (await open(t, { source: one, environment })).read()).equals(state(index)));
});
