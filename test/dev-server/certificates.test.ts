import { randomUUID, X509Certificate } from "node:crypto";
import test from "ava";
import { compatFile, hiddenCredential, logIn, refused, start } from "./harness.js";

const ca = "/compat/certificate/ca";
const leaf = "/compat/certificate/typical";
const flagged = (versions) => versions.map(({ id, transitional }) => (transitional ? `${id} (T)` : id));
const signedBy = (child, parent) =>
  new X509Certificate(child.value.certificate).verify(new X509Certificate(parent.value.certificate).publicKey);

async function startWithCa(t, options = {}) {
  const { server, api } = await start(t, { load: compatFile, ...options });
  const summary = async (name) => (await api.ok("GET", `/api/v1/certificates?name=${name}`)).certificates[0];
  const route = async (name) => `/api/v1/certificates/${(await summary(name)).id}`;
  const current = async (name) => (await api.read(name, "&current=true"))[0];
  return { server, api, summary, route, current, caRoute: await route(ca), old: await current(ca) };
}

test("a summary links a CA and its children", async (t) => {
  const { api, summary, old } = await startWithCa(t);
  const flags = { transitional: false, certificate_authority: true, self_signed: true, generated: true };

  t.like(await summary(ca), { name: ca, signed_by: ca, signs: [leaf] });
  t.deepEqual((await summary(ca)).versions, [{ id: old.id, expiry_date: old.expiry_date, ...flags }]);
  t.like(await summary(leaf), { signed_by: ca });
  t.is((await api.ok("GET", "/api/v1/certificates")).certificates.length, 4);
  refused(t, await api.send("GET", "/api/v1/certificates?name=/compat/rsa/minimal"), 404, hiddenCredential);
});

test("the listing leaves out children that a summary by name shows", async (t) => {
  const { api, summary } = await startWithCa(t);
  const generate = (name, parameters) =>
    api.ok("POST", "/api/v1/data", { name, type: "certificate", parameters: { common_name: "a", ...parameters } });
  await generate("/shouted", { ca: ca.toUpperCase() });
  await generate("/moved", { ca });
  await generate("/moved", { self_sign: true });

  const { certificates } = await api.ok("GET", "/api/v1/certificates");

  t.deepEqual(certificates.find(({ name }) => name === ca).signs, [leaf]);
  t.deepEqual((await summary(ca)).signs, [leaf, "/shouted", "/moved"]);
  t.is((await summary("/shouted")).signed_by, ca.toUpperCase());
});

test("through a CA rotation, current versions and the child's bundle follow each step", async (t) => {
  const { api, caRoute, old, current } = await startWithCa(t);
  const original = await current(leaf);
  const mark = (version) => api.ok("PUT", `${caRoute}/update_transitional_version`, { version });

  const next = await api.ok("POST", `${caRoute}/regenerate`, { set_as_transitional: true });
  const [oldPem, nextPem] = [old.value.certificate, next.value.certificate];
  t.deepEqual(flagged(await api.read(ca, "&current=true")), [old.id, `${next.id} (T)`]);
  t.deepEqual(flagged(await api.read(ca, "&versions=1")), [`${next.id} (T)`]);
  t.deepEqual((await current(leaf)).value, { ...original.value, ca: oldPem + nextPem });
  t.not((await current(leaf)).id, original.id);

  t.deepEqual(flagged(await mark(old.id)), [next.id, `${old.id} (T)`]);
  t.is((await current(leaf)).value.ca, oldPem + nextPem);

  const renewed = await api.regenerate(leaf);
  t.true(signedBy(renewed, next));
  t.is(renewed.value.ca, nextPem + oldPem);

  t.deepEqual(flagged(await mark(null)), [next.id]);
  t.is((await current(leaf)).value.ca, nextPem);
  t.deepEqual(await api.ok("GET", `/api/v1/data/${original.id}`), original);
});

test("without concatenation, a transitional CA leaves children alone and signs only on request", async (t) => {
  const { api, caRoute, route, old } = await startWithCa(t, { concatenateCas: false });
  const next = await api.ok("POST", `${caRoute}/regenerate`, { set_as_transitional: true });
  const regenerate = `${await route(leaf)}/regenerate`;

  t.is((await api.read(leaf)).length, 1);
  t.is((await api.ok("POST", regenerate)).value.ca, old.value.certificate);
  const early = await api.ok("POST", regenerate, { allow_transitional_parent_to_sign: true, duration: 4000 });
  t.true(signedBy(early, next));
  t.is(early.duration_used, 4000);
});

test("versions can be added and deleted, down to the last, with one transitional at most", async (t) => {
  const { api, caRoute, old } = await startWithCa(t);
  const body = { value: old.value, transitional: true };
  const added = await api.ok("POST", `${caRoute}/versions`, body);

  t.like(added, { certificate_authority: false, generated: undefined });
  t.deepEqual(flagged(await api.ok("GET", `${caRoute}/versions`)), [`${added.id} (T)`, old.id]);
  refused(t, await api.send("POST", `${caRoute}/versions`, body), 400, /transitional versions for a given CA is 1/);
  t.like(await api.ok("DELETE", `${caRoute}/versions/${added.id}`), { id: added.id, transitional: true });
  t.deepEqual(flagged(await api.ok("GET", `${caRoute}/versions?current=true`)), [old.id]);
  refused(t, await api.send("DELETE", `${caRoute}/versions/${old.id}`), 400, /minimum number of versions/);
});

test("a name with only a transitional version is readable but not found", async (t) => {
  const { api, caRoute, old } = await startWithCa(t);
  await api.ok("PUT", `${caRoute}/update_transitional_version`, { version: "latest" });

  t.deepEqual(flagged(await api.read(ca, "&current=true")), [`${old.id} (T)`]);
  t.deepEqual(await api.find(`name-like=${ca}`), []);
});

test("wrong ids get CredHub's statuses", async (t) => {
  const { api, caRoute, current, old } = await startWithCa(t);
  const foreign = (await current(leaf)).id;

  refused(t, await api.send("GET", `/api/v1/certificates/${old.id}/versions`), 404, hiddenCredential);
  refused(t, await api.send("POST", "/api/v1/certificates/x/regenerate"), 500, /application error/);
  refused(t, await api.send("DELETE", `${caRoute}/versions/${foreign}`), 404, hiddenCredential);
  refused(t, await api.send("DELETE", `${caRoute}/versions/${randomUUID()}`), 500, /application error/);
  refused(
    t,
    await api.send("PUT", `${caRoute}/update_transitional_version`, { version: foreign }),
    400,
    /does not belong/,
  );
});

test("find can keep to certificates that expire soon", async (t) => {
  const { api } = await start(t);
  const { expiry_date } = await api.generate("/c", "certificate", { common_name: "c", self_sign: true, duration: 10 });
  await api.set("/v", "value", "v");

  t.deepEqual(await api.find("path=/&expires-within-days=9"), []);
  const { credentials } = await api.ok("GET", "/api/v1/data?path=/&expires-within-days=10");
  t.deepEqual(
    credentials.map((row) => [row.name, row.expiry_date]),
    [["/c", expiry_date]],
  );
});

test("bulk regeneration signs each level with the new one above, and spares the CA", async (t) => {
  const { api, current, old } = await startWithCa(t);
  await api.generate("/Middle", "certificate", { common_name: "middle", ca, is_ca: true });
  const before = await api.generate("/bottom", "certificate", { common_name: "bottom", ca: "/middle" });

  t.deepEqual(await api.ok("POST", "/api/v1/bulk-regenerate", { signed_by: ca }), {
    regenerated_credentials: ["/bottom", leaf, "/Middle"],
  });
  t.true(signedBy(await current("/bottom"), await current("/Middle")));
  t.false(signedBy(before, await current("/Middle")));
  t.is((await current(ca)).id, old.id);
  t.deepEqual(await api.ok("POST", "/api/v1/bulk-regenerate", { signed_by: "/absent" }), {
    regenerated_credentials: [],
  });
});

test("bulk regeneration changes nothing if one child may not be written", async (t) => {
  const { server, api } = await startWithCa(t);
  await api.generate("/locked", "certificate", { common_name: "locked", ca });
  const limited = await logIn(
    server,
    server.addClient("limited", [{ path: "/compat/*", operations: ["read", "write"] }]),
  );

  refused(t, await limited.send("POST", "/api/v1/bulk-regenerate", { signed_by: ca }), 403, hiddenCredential);
  t.is((await api.read(leaf)).length, 1);
});

test("a certificate that may not be read is hidden on every route, and cannot sign", async (t) => {
  const { server, caRoute, old } = await startWithCa(t);
  const outsider = await logIn(server, server.addClient("outsider", [{ path: "/own/*", operations: ["write"] }]));
  const signed = { name: "/own/c", type: "certificate", parameters: { common_name: "c", ca } };

  t.deepEqual(await outsider.ok("GET", "/api/v1/certificates"), { certificates: [] });
  refused(t, await outsider.send("GET", `${caRoute}/versions`), 404, hiddenCredential);
  refused(t, await outsider.send("DELETE", `${caRoute}/versions/${old.id}`), 404, hiddenCredential);
  refused(t, await outsider.send("POST", `${caRoute}/regenerate`), 403, hiddenCredential);
  refused(t, await outsider.send("POST", "/api/v1/data", signed), 404, /the CA does not exist/);
});
