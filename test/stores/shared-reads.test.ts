import test from "ava";
import { createWorld } from "../simulation/world.js";

test("a read that is shared by a whole run is asked again after a failure, but not after an absence", async (t) => {
  const { server, set } = createWorld("vault");
  await set("/secret/a", "value", "x");
  const store = server.open();
  await t.throwsAsync(store.readOnce("/secret/missing"), { code: "not_found" });
  const { answer } = server.contents;
  server.contents.answer = () => ({ status: 400, text: "{}" });
  await t.throwsAsync(store.readOnce("/secret/a"), { code: "refused" });
  server.contents.answer = answer;

  t.is((await store.readOnce("/secret/a")).value.reveal(), "x");
  const asked = server.calls.length;
  await store.readOnce("/secret/a");
  await t.throwsAsync(store.readOnce("/secret/missing"), { code: "not_found" });
  t.is(server.calls.length, asked);
});

test("each step of a CA's rotation shows in the next shared read of the CA and of its leaves", async (t) => {
  const { server, generate } = createWorld("credhub", { concatenateCas: true });
  await generate("/secret/ca", "certificate", { common_name: "ca", is_ca: true });
  await generate("/secret/leaf", "certificate", { common_name: "leaf", ca: "/secret/ca" });
  const store = server.open();
  const names = ["/secret/ca", "/secret/leaf"];
  const idsBy = async (read) =>
    (await Promise.all(names.map((name) => read(name)))).map((each) => [each.id, each.transitional?.id]);
  const before = await idsBy(store.readOnce);

  await store.authorities.reissue("/secret/ca", { staged: true, metadata: null });
  const staged = await idsBy(store.readOnce);
  t.deepEqual(staged, await idsBy(server.store.read));
  t.notDeepEqual(staged[1], before[1]);

  await store.authorities.markTransitional("/secret/ca", before[0][0]);
  t.deepEqual(await idsBy(store.readOnce), await idsBy(server.store.read));
});
