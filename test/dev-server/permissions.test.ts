import { randomUUID } from "node:crypto";
import test from "ava";
import { hiddenCredential, logIn, refused, start } from "./harness.js";

const route = "/api/v2/permissions";
const grant = { path: "/team/*", actor: "uaa-client:ci", operations: ["read"] };
const lookUp = ({ path, actor }) => `${route}?${new URLSearchParams({ path, actor })}`;

test("an entry is created once, replaced whole, and returned when deleted", async (t) => {
  const { api } = await start(t);
  const created = await api.send("POST", route, { ...grant, path: "team/*", operations: ["write", "read", "read"] });
  const entry = `${route}/${created.body.uuid}`;

  t.is(created.status, 201);
  t.deepEqual(created.body, { ...grant, operations: ["read", "write"], uuid: created.body.uuid });
  t.deepEqual(await api.ok("GET", lookUp(grant)), created.body);
  refused(t, await api.send("POST", route, grant), 409, /already exists/);
  refused(t, await api.send("PUT", entry, { ...grant, path: "/other" }), 400, /does not match/);
  t.deepEqual((await api.ok("PATCH", entry, { operations: ["delete"] })).operations, ["delete"]);
  t.deepEqual((await api.ok("PUT", entry, grant)).operations, ["read"]);
  t.like(await api.ok("DELETE", entry), grant);
  refused(t, await api.send("GET", lookUp(grant)), 404, /the permission does not exist/);
  refused(t, await api.send("DELETE", entry), 404, "The request includes a permission that does not exist.");
});

test("a bad entry is refused, and so is one's own", async (t) => {
  const { server, api } = await start(t);

  for (const [change, status, message] of [
    [{ operations: ["admin"] }, 422, /operation is not supported/],
    [{ uuid: "x" }, 422, /unrecognized parameter 'uuid'/],
    [{ operations: [] }, 400, /At least one operation/],
    [{ actor: "" }, 400, /specify an actor/],
    [{ path: null }, 400, /specify a path/],
    [{ path: "/a*" }, 400, /may only include/],
    [{ path: "/a/" }, 400, /cannot end with/],
    [{ actor: `uaa-client:${server.client.id}` }, 400, /for the authenticated user/],
  ]) {
    refused(t, await api.send("POST", route, { ...grant, ...change }), status, message);
  }
});

test("a wildcard covers every depth below its folder, from the moment it is granted", async (t) => {
  const { server, api } = await start(t);
  for (const name of ["/team", "/team/a/b", "/teams/x"]) await api.set(name, "value", "v");
  const ci = await logIn(server, server.addClient("ci"));
  t.deepEqual(await ci.find("path=/"), []);

  await api.ok("POST", route, grant);
  t.deepEqual(await ci.find("path=/"), ["/team/a/b"]);
  t.like(await ci.read("/team/A/b"), [{ value: "v" }]);

  await api.ok("POST", route, { ...grant, path: "/team/a/b" });
  t.deepEqual(await ci.find("path=/"), ["/team/a/b", "/team/a/b"]);
});

test("a denied write is 403, and every other denial looks like absence", async (t) => {
  const { server, api } = await start(t);
  const { id } = await api.set("/team/a", "password", "v");
  const { uuid } = await api.ok("POST", route, grant);
  const nobody = await logIn(server, server.addClient("nobody", [{ path: "/TEAM/*", operations: ["write"] }]));

  for (const [status, message, ...request] of [
    [403, hiddenCredential, "PUT", "/api/v1/data", { name: "/team/a", type: "password", value: "w" }],
    [403, hiddenCredential, "POST", "/api/v1/data", { name: "/team/a", type: "password", mode: "no-overwrite" }],
    [403, hiddenCredential, "POST", "/api/v1/regenerate", { name: "/team/a" }],
    [404, hiddenCredential, "GET", "/api/v1/data?name=/team/a"],
    [404, hiddenCredential, "GET", `/api/v1/data/${id}`],
    [404, hiddenCredential, "DELETE", "/api/v1/data?name=/team/a"],
    [404, hiddenCredential, "POST", route, grant],
    [404, hiddenCredential, "GET", `${route}/${uuid}`],
    [404, /the permission does not exist/, "GET", lookUp(grant)],
    [404, /permission that does not exist/, "PATCH", `${route}/${uuid}`, { operations: ["write"] }],
  ]) {
    refused(t, await nobody.send(...request), status, message);
  }
});

test("a grant is checked against the name as the request spells it", async (t) => {
  const { server, api } = await start(t);
  for (const name of ["/Team/Pw", "/team/low"]) await api.set(name, "value", "v");
  const team = await logIn(server, server.addClient("team", [{ path: "/Team/*", operations: ["read", "delete"] }]));

  for (const method of ["GET", "DELETE"])
    refused(t, await team.send(method, "/api/v1/data?name=/team/pw"), 404, hiddenCredential);
  t.like((await team.read("Team/low"))[0], { name: "/team/low" });
  t.deepEqual(await team.find("path=/team"), ["/Team/Pw"]);
});

test("creating a credential grants nothing, and grants outlive credentials", async (t) => {
  const { server, api } = await start(t);
  const writer = await logIn(server, server.addClient("writer", [{ path: "/a", operations: ["write"] }]));
  await writer.set("/a", "value", "v");

  refused(t, await writer.send("GET", "/api/v1/data?name=/a"), 404, hiddenCredential);
  await api.ok("DELETE", "/api/v1/data?name=/a");
  t.like(await writer.set("/a", "value", "again"), { value: "again" });
});

test("without enforcement, entries are stored and anyone who logs in may do anything", async (t) => {
  const { server } = await start(t, { enforcePermissions: false });
  const ci = await logIn(server, server.addClient("ci"));

  t.like(await ci.set("/elsewhere", "value", "v"), { value: "v" });
  t.like(await ci.ok("POST", route, grant), grant);
  t.deepEqual(await ci.ok("GET", `${route}/${randomUUID()}`), {
    path: null,
    operations: null,
    actor: null,
    uuid: null,
  });
  refused(t, await ci.send("DELETE", `${route}/${randomUUID()}`), 500, /application error/);
});
