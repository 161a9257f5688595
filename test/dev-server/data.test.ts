import test from "ava";
import { sha512Crypt } from "../../src/secrets/sha512-crypt.js";
import { compatFile, hiddenCredential, refused, start } from "./harness.js";

const recorded = JSON.parse(compatFile).credentials;
const recordedValue = (name) => recorded.find((entry) => entry.name === `/compat/${name}`).value;
const values = (versions) => versions.map(({ value }) => value);

test("every set writes a version, in order even within one millisecond", async (t) => {
  const { api } = await start(t, { now: () => Date.UTC(2030, 0, 2, 3, 4, 5, 678) });
  const first = await api.set("/a", "VALUE", "one", { metadata: { owner: "web" } });
  await api.set("/a", "value", "two");
  const third = await api.set("/a", "value", "two");

  t.deepEqual(first, {
    type: "value",
    version_created_at: "2030-01-02T03:04:05Z",
    id: first.id,
    name: "/a",
    metadata: { owner: "web" },
    value: "one",
  });
  t.is(third.metadata, null);
  t.deepEqual(values(await api.read("/a")), ["two", "two", "one"]);
  t.deepEqual(values(await api.read("/a", "&versions=2")), ["two", "two"]);
  t.deepEqual(await api.read("/a", "&current=true"), [third]);
  t.deepEqual(await api.ok("GET", `/api/v1/data/${first.id}`), first);
});

test("names gain a slash, ignore case and keep their first spelling", async (t) => {
  const { api } = await start(t);
  await api.set("Team/A+b", "value", "one");

  t.like(await api.set("/team/a+B", "value", "two"), { name: "/Team/A+b" });
  t.deepEqual(values(await api.read("TEAM/A+B")), ["two", "one"]);
});

test("JSON keeps its types and digits", async (t) => {
  const { api } = await start(t);
  const value = '{"big":9007199254740993,"n":null,"o":{"a":[1]},"on":true}';
  await api.ok("PUT", "/api/v1/data", `{"name":"/j","type":"json","value":${value}}`);

  t.true((await api.send("GET", "/api/v1/data?name=/j")).raw.includes(value));
});

test("empty parts become null, and derived parts are computed", async (t) => {
  const { api } = await start(t);
  const { public_key, public_key_fingerprint } = recordedValue("ssh/typical");
  const user = { username: "", password: "p", password_hash: "ignored" };
  const [first, second] = [await api.set("/u", "user", user), await api.set("/u", "user", user)];

  t.deepEqual((await api.set("/s", "ssh", { public_key, private_key: "" })).value, {
    public_key,
    private_key: null,
    public_key_fingerprint,
  });
  t.is(first.value.username, null);
  t.is(first.value.password_hash, sha512Crypt("p", first.value.password_hash.slice(3, 11)));
  t.not(first.value.password_hash, second.value.password_hash);
});

test("password hashes agree with crypt(3)", (t) => {
  t.is(
    sha512Crypt("Hello world!", "saltstring"),
    "$6$saltstring$svn8UoSVapNtMuq1ukKS4tPQd8iKwSMHWjl/O817G3uBnIFNjnQJuesI68u4OTLiBFdcbYEdFCoEOfaS35inz1",
  );
  t.is(
    sha512Crypt("é".repeat(70), "12345678"),
    "$6$12345678$e3EpQYl288wnKZuWJ9MvjHiFFjOGv8019TAJQg2HJ6Tb0jSuNYqC1Nxu1ko2p2z9cF9kpdG3wK/Ix4oxiLxKe.",
  );
});

test("delete removes every version and frees the name for another type", async (t) => {
  const { api } = await start(t);
  const { id } = await api.set("/a", "value", "v");

  refused(
    t,
    await api.send("PUT", "/api/v1/data", { name: "/a", type: "password", value: "p" }),
    400,
    /type cannot be modified/,
  );
  t.like(await api.send("DELETE", "/api/v1/data?name=A"), { status: 204, raw: "" });
  refused(t, await api.send("GET", `/api/v1/data/${id}`), 404, hiddenCredential);
  refused(t, await api.send("DELETE", "/api/v1/data?name=/a"), 404, hiddenCredential);
  t.like(await api.set("/a", "password", "p"), { type: "password" });
});

test("find matches whole folders or any part of a name, newest first", async (t) => {
  const { api } = await start(t);
  for (const name of ["/team", "/team/a_b", "/team/deep/axb", "/teams/x", "/team/a_b"])
    await api.set(name, "value", "v");

  t.deepEqual(await api.find("path=TEAM"), ["/team/a_b", "/team/deep/axb"]);
  t.deepEqual(await api.find("path="), ["/team/a_b", "/teams/x", "/team/deep/axb", "/team"]);
  t.deepEqual(await api.find("name-like=a_B"), ["/team/a_b"]);
  t.deepEqual(await api.find("name-like=deep%25b"), ["/team/deep/axb"]);
  t.deepEqual(await api.find("path=/none"), []);
});

test("bad queries get CredHub's statuses", async (t) => {
  const { api } = await start(t);
  await api.set("/a", "value", "v");

  for (const [query, status, message] of [
    ["", 400, "The query parameter name is required for this request."],
    ["?expires-within-days=1", 400, /name is required/],
    ["?name=/a&current=true&versions=1", 400, /current and versions/],
    ["?name=/a&versions=-1", 400, /versions was not valid/],
    ["?name=/a&versions=0", 404, hiddenCredential],
    ["?name=/a&versions=x", 500, /application error/],
    ["?name=/a%20b", 404, hiddenCredential],
    ["/not-an-id", 404, hiddenCredential],
  ]) {
    refused(t, await api.send("GET", `/api/v1/data${query}`), status, message);
  }
});

test("a set that CredHub would refuse is refused, and writes nothing", async (t) => {
  const { api } = await start(t);
  const good = { name: "/a", type: "value", value: "v" };

  for (const [change, status, message] of [
    [{ mode: "overwrite" }, 422, /unrecognized parameter 'mode'/],
    [{ constructor: 1 }, 422, /unrecognized parameter 'constructor'/],
    [{ type: "user", value: { password: "p", extra: 1 } }, 422, /unrecognized parameter 'extra'/],
    [{ type: "secret" }, 422, /valid type/],
    [{ type: null }, 422, /valid type/],
    [{ name: "/" }, 400, /name must be provided/],
    [{ name: "/a b" }, 400, /may only include/],
    [{ name: "/a//b" }, 400, /cannot end with/],
    [{ name: "/a/" }, 400, /cannot end with/],
    [{ name: "a".repeat(1024) }, 400, /cannot exceed 1024/],
    [{ value: "" }, 400, /non-empty value/],
    [{ type: "json", value: null }, 400, /non-empty value/],
    [{ value: { a: 1 } }, 400, /did not meet expectation/],
    [{ type: "user", value: [] }, 400, /did not meet expectation/],
    [{ type: "user", value: { username: "u" } }, 400, /password value must be specified/],
    [{ type: "rsa", value: { public_key: "" } }, 400, /At least one key/],
    [{ metadata: { a: "x".repeat(7000) } }, 400, /metadata cannot exceed/],
    [{ value: "x".repeat(65_536) }, 413, /maximum size/],
  ]) {
    refused(t, await api.send("PUT", "/api/v1/data", { ...good, ...change }), status, message);
  }
  refused(t, await api.send("PUT", "/api/v1/data", "{"), 400, /did not meet expectation/);
  refused(t, await api.send("PUT", "/api/v1/data", good, { "content-type": "text/plain" }), 400, /content type/);
  t.deepEqual(await api.find("path=/"), []);
});

test("ca_name goes in and the CA's certificate comes out", async (t) => {
  const { api } = await start(t);
  const { ca, certificate, private_key } = recordedValue("certificate/typical");
  const root = await api.set("/ca", "certificate", { certificate: ca });
  const leaf = await api.set("/leaf", "certificate", { ca: "", ca_name: "ca", certificate, private_key });

  t.like(root, { certificate_authority: true, self_signed: true, generated: false, transitional: false });
  t.deepEqual(root.value, { ca: null, certificate: ca, private_key: null });
  t.like(leaf, { certificate_authority: false, self_signed: false, expiry_date: "2036-12-22T11:24:51Z" });
  t.deepEqual(leaf.value, { ca, certificate, private_key });
});

test("a combined PEM is stored byte for byte", async (t) => {
  const { api } = await start(t);
  const { certificate, private_key } = recordedValue("certificate/minimal");

  t.is(
    (await api.set("/c", "certificate", { certificate: certificate + private_key })).value.certificate,
    certificate + private_key,
  );
});

test("a certificate's parts must parse and belong together", async (t) => {
  const { api } = await start(t);
  const { ca, certificate } = recordedValue("certificate/typical");
  const stranger = recordedValue("certificate/minimal");
  await api.set("/ca", "certificate", { certificate: ca });

  for (const [value, status, message] of [
    [{ ca }, 400, "You must provide a certificate."],
    [{ certificate: "text" }, 400, /not a valid X509 certificate\./],
    [{ certificate: certificate.repeat(6) }, 400, /too long/],
    [{ certificate, private_key: "text" }, 400, /malformed/],
    [{ certificate, private_key: stranger.private_key }, 400, /does not match/],
    [{ certificate, ca: stranger.certificate }, 400, /not a valid X509 certificate authority/],
    [{ certificate: stranger.certificate, ca }, 400, /not signed by .* 'ca' property/],
    [{ certificate: stranger.certificate, ca_name: "/ca" }, 400, /not signed by .* 'ca_name' property/],
    [{ certificate, ca, ca_name: "/ca" }, 400, /Only one of/],
    [{ certificate, ca_name: "/absent" }, 404, /the CA does not exist/],
  ]) {
    refused(t, await api.send("PUT", "/api/v1/data", { name: "/c", type: "certificate", value }), status, message);
  }
});
