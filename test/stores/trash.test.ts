import { onAnyStore } from "../simulation/any-store.js";
import { readableValues } from "../support/trash.js";

onAnyStore("a trashed secret is unreadable until it is restored", async (t, { root, set, store }) => {
  const name = `${root}/a`;
  const old = await set(name, "password", "one");
  const { id } = await set(name, "password", "two", { owner: "web" });
  await t.throwsAsync(store.trash.discard(name, old.id), { code: "conflict" });
  t.is(await store.trash.inspect(name), null);

  await store.trash.discard(name, id);
  await store.trash.discard(name, id);
  await t.throwsAsync(store.read(name), { code: "not_found" });
  await t.throwsAsync(store.readVersion(old.id), { code: "not_found" });
  t.like(await store.trash.inspect(name), { state: "trashed", versions: 2, formerId: id });

  const restored = await store.trash.restore(name);
  t.deepEqual([restored.value.reveal(), restored.metadata], ["two", { owner: "web" }]);
  t.deepEqual(await readableValues(store, name), ["one", "two"]);
  t.is(await store.trash.inspect(name), null);
  t.deepEqual(await store.list(root), [name]);
});

onAnyStore("every generation stays restorable", async (t, { root, set, generate, store }) => {
  const name = `${root}/a`;
  await store.trash.discard(name, (await set(name, "password", "first")).id);
  const second = await generate(name, "password", {}, { owner: "web" });

  t.deepEqual((await store.read(name)).metadata, { owner: "web" });
  t.like(await store.trash.inspect(name), { state: "superseded", versions: 1 });

  await store.trash.discard(name, second.id);
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["first", second.value.reveal()]);
});

onAnyStore("a live secret is restored over, or beside, only on request", async (t, { root, set, store }) => {
  const name = `${root}/a`;
  await set(name, "value", "one");
  await store.trash.discard(name, (await set(name, "value", "two", { owner: "web" })).id);
  await set(name, "value", "live");
  await t.throwsAsync(store.trash.restore(name), { code: "conflict", message: /--overwrite.*--as OTHER/ });
  await t.throwsAsync(store.trash.restoreAs(name, name), { code: "conflict" });

  t.deepEqual((await store.trash.restoreAs(name, `${root}/b`)).metadata, { owner: "web" });
  t.deepEqual(await readableValues(store, `${root}/b`), ["one", "two"]);
  t.is(await store.trash.inspect(`${root}/b`), null);
  t.deepEqual(await readableValues(store, name), ["live"]);

  t.is((await store.trash.restore(name, { overwrite: true })).value.reveal(), "two");
  const order = !store.rules.listsRoot ? ["one", "two", "live", "two"] : ["live", "one", "two"];
  t.deepEqual(await readableValues(store, name), order);
  t.is(await store.trash.inspect(name), null);
});

onAnyStore("purge removes what is trashed, and nothing that is live", async (t, { root, set, store }) => {
  const [free, used] = [`${root}/free`, `${root}/used`];
  for (const name of [free, used]) await store.trash.discard(name, (await set(name, "value", "old")).id);
  await set(used, "value", "live");
  for (const name of [free, used, free, used]) await store.trash.purge(name);

  t.deepEqual(await store.list(root), [used]);
  t.deepEqual(await readableValues(store, used), ["live"]);
  t.is(await store.trash.inspect(used), null);
  await t.throwsAsync(store.trash.restore(free), { code: "not_found", message: /holds nothing/ });
});

onAnyStore("deleting a live secret leaves an earlier one in the trash", async (t, { root, set, store }) => {
  const name = `${root}/a`;
  await store.trash.discard(name, (await set(name, "value", "trashed")).id);
  const { id } = await set(name, "value", "deleted");

  await store.delete(name);

  await t.throwsAsync(store.readVersion(id));
  t.is((await store.trash.restore(name)).value.reveal(), "trashed");
  t.false((await readableValues(store, name)).includes("deleted"));
});
