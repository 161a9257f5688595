import test from "ava";
import { client, webServer } from "./harness.js";

const write = { method: "PUT", headers: { authorization: "Bearer token" }, body: "secret" };
const redirecting = (t, status, location) =>
  webServer(t, (response, { url }) => (url === "/" ? response.writeHead(status, { location }) : response).end("ok"));

for (const status of [301, 302, 303, 307, 308]) {
  test(`${status}: a read is followed within its origin`, async (t) => {
    const server = await redirecting(t, status, "/moved");
    t.is((await client(t).send(server.url, { headers: write.headers })).status, 200);
    t.like(server.requests[1], { url: "/moved", headers: write.headers });
  });

  test(`${status}: nothing is sent to another origin`, async (t) => {
    const other = await webServer(t);
    const server = await redirecting(t, status, `${other.url}/path`);
    const { reason } = await client(t).fails(server.url, "redirect", { headers: write.headers });
    t.is(reason, `to ${other.url}`);
    t.is(other.connections, 0);
  });
}

test("a write is followed only by a status that keeps its method", async (t) => {
  const keeping = await redirecting(t, 308, "/moved");
  await client(t).send(keeping.url, write);
  t.like(keeping.requests[1], { url: "/moved", ...write });

  const changing = await redirecting(t, 302, "/moved");
  t.regex((await client(t).fails(changing.url, "redirect", write)).reason, /as a GET$/);
  t.is(changing.requests.length, 1);
});

test("a standby's 307 is followed to another https origin, credentials included", async (t) => {
  const active = await webServer(t);
  const standby = await redirecting(t, 307, active.url);
  await client(t).send(standby.url, { ...write, followsStandby: true });
  t.like(active.requests[0], write);
});

test("no other status counts as a standby's", async (t) => {
  const other = await webServer(t);
  await client(t).fails((await redirecting(t, 308, other.url)).url, "redirect", { followsStandby: true });
  t.is(other.connections, 0);
});

test("nothing is sent from https down to http, even for a standby", async (t) => {
  const plain = await webServer(t, undefined, { plain: true });
  const server = await redirecting(t, 307, plain.url);
  for (const followsStandby of [false, true])
    await client(t).fails(server.url, "redirect", { ...write, followsStandby });
  t.is(plain.connections, 0);
});

test("a loop ends after three redirects", async (t) => {
  const server = await redirecting(t, 307, "/");
  t.is((await client(t).fails(server.url, "redirect")).reason, "in a loop");
  t.is(server.requests.length, 4);
});

test("a redirect to something that is no web address is refused", async (t) => {
  for (const location of ["", "https://", "mailto:someone"]) {
    const server = await redirecting(t, 307, location);
    t.is((await client(t).fails(server.url, "redirect")).reason, "to no valid address");
  }
});
