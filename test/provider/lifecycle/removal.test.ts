import { onEachFlavour, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";

const [db, other] = ["credhub_password.db", "credhub_password.other"];
const name = "/secret/db";
const [deleted, trashed] = [`"${name}" will be deleted`, `"${name}" will be moved to the trash`];
const deletesAnother = ["One resource would delete the secret of another"];
const stillRead = ["A secret that is still read would be removed"];

async function fateOf({ store, value }) {
  if (value(name)) return "retain";
  return (await store.trash.inspect(name)) ? "trash" : "delete";
}

// Each row is the resource's arguments, the provider's, CREDHUB_ON_DESTROY, and what a destroy then does.
const policies = [
  [{}, {}, "", "trash"],
  [{}, { on_destroy: "delete" }, "", "delete"],
  [{}, {}, "delete", "delete"],
  [{ on_destroy: "trash" }, {}, "", "trash"],
  [{ on_destroy: "retain" }, { on_destroy: "trash" }, "", "retain"],
  [{ on_destroy: "delete" }, { on_destroy: "trash" }, "", "delete"],
  [{}, { on_destroy: "trash" }, "retain", "trash"],
  [{}, { on_destroy: "retain" }, "", "retain"],
  [{}, {}, " Trash\r\n", "trash"],
  [{ on_exists: "adopt" }, { on_destroy: "trash" }, "", "retain"],
  [{ on_exists: "overwrite" }, { on_destroy: "delete" }, "", "retain"],
];

for (const [own, provider, variable, fate] of policies) {
  onEachFlavour(`${JSON.stringify([own, provider, variable])} means ${fate}, and says so`, async (t, world) => {
    const { host } = world;
    await succeeds(host.configure({ [db]: { name, ...own } }).apply());
    // The provider's default arrives in the very run that destroys.
    host.environment.CREDHUB_ON_DESTROY = variable;
    const { warnings } = await succeeds(host.configure({ provider }).apply());

    t.deepEqual(summaries(warnings), { delete: [deleted], trash: [trashed], retain: [] }[fate]);
    if (fate !== "retain") t.regex(warnings[0].detail, fate === "trash" ? /can be undone/ : /cannot be undone/);
    t.is(await fateOf(world), fate);
  });
}

onEachFlavour("a misspelt CREDHUB_ON_DESTROY stops the run", async (t, { host }) => {
  host.environment.CREDHUB_ON_DESTROY = "thrash";
  t.deepEqual(summaries((await host.configure({ [db]: { name } }).plan()).errors), ["Invalid CREDHUB_ON_DESTROY"]);
});

for (const create_before_destroy of [false, true]) {
  onEachFlavour(`a plan's trash holds without the variable at apply (${create_before_destroy})`, async (t, world) => {
    const [{ host }, lifecycle] = [world, { create_before_destroy }];
    await succeeds(host.configure({ [db]: { name, lifecycle } }).apply());
    host.environment = { CREDHUB_ON_DESTROY: "trash" };
    const plan = await succeeds(host.configure({ [db]: { name: "/secret/renamed", lifecycle } }).plan());
    host.environment = {};
    await succeeds(host.applySaved(plan));

    t.is(await fateOf(world), "trash");
  });
}

for (const on_destroy of ["delete", "trash"]) {
  onEachFlavour(
    `a stale plan does not ${on_destroy} a newer version`,
    async (t, { host, set, value, versionCount }) => {
      await succeeds(host.configure({ [db]: { name, on_destroy } }).apply());
      const plan = await succeeds(host.plan({ destroy: true }));
      await set(name, "password", "newer");

      t.deepEqual(summaries((await host.applySaved(plan)).errors), ["The secret has changed since the plan"]);
      t.false((await host.destroy({ refresh: false })).ok);
      t.deepEqual([value(name), versionCount(name)], ["newer", 2]);
      await succeeds(host.destroy());
      t.is(value(name), undefined);
    },
  );
}

const readers = {
  "data.credhub_password.db": { name },
  "ephemeral.credhub_password.db": { name },
  "data.credhub_secrets.db": { names: [name] },
  "ephemeral.credhub_secrets.db": { names: [name] },
  "data.credhub_versions.db": { name },
};

for (const [reader, body] of Object.entries(readers)) {
  onEachFlavour(`${reader} stops a removal, but not a full destroy`, async (t, { host, value }) => {
    await succeeds(host.configure({ [db]: { name } }).apply());
    // Each plan takes the two blocks in an order of its own.
    for (let plans = 0; plans < 6; plans++)
      t.deepEqual(summaries((await host.configure({ [reader]: body }).plan()).errors), stillRead);
    t.deepEqual(
      summaries((await host.configure({ [reader]: body, [db]: { name: "/secret/b" } }).plan()).errors),
      stillRead,
    );

    await succeeds(host.configure({ [reader]: body, [db]: { name } }).destroy());
    t.is(value(name), undefined);
  });
}

onEachFlavour("a reader that can do without the secret, or a retained secret, stops nothing", async (t, { host }) => {
  await succeeds(host.configure({ [db]: { name } }).apply());
  host.configure({
    "data.credhub_password.db": { name, allow_missing: true },
    "data.credhub_secrets.named": { names: [name], allow_missing: true },
    "data.credhub_secrets.all": { path: "/secret" },
  });
  t.is((await host.plan()).actions[db], "delete");

  host.configure({ provider: { on_destroy: "retain" }, "data.credhub_password.db": { name } });
  t.is((await host.plan()).actions[db], "delete");
});

onEachFlavour("a resource under a new label needs a moved block", async (t, { host, values }) => {
  await succeeds(host.configure({ [db]: { name } }).apply());
  const before = values(name);

  host.configure({ [other]: { name } });
  t.deepEqual(summaries((await host.plan()).errors), deletesAnother);
  t.deepEqual(summaries((await host.plan({ refresh: false })).errors), deletesAnother);
  await succeeds(host.configure({ [other]: { name }, moved: { [db]: other } }).apply());
  t.deepEqual(values(name), before);
});

onEachFlavour("a secret that another resource holds, or is shifted to, is not removed", async (t, { host, values }) => {
  const adopting = { on_exists: "adopt", on_destroy: "delete" };
  await succeeds(host.configure({ [db]: { name, ...adopting } }).apply());
  const before = values(name);

  host.configure({ [db]: { name: "/secret/a", ...adopting }, [other]: { name, ...adopting } });
  t.deepEqual(summaries((await host.plan()).errors), deletesAnother);

  await succeeds(host.configure({ [db]: { name, ...adopting }, [other]: { name, on_exists: "adopt" } }).apply());
  t.deepEqual(
    summaries((await host.configure({ [other]: { name, on_exists: "adopt" } }).plan()).errors),
    deletesAnother,
  );
  host.stateRm(db);
  await succeeds(host.apply());
  t.deepEqual(values(name), before);
});

onEachFlavour("with the trash on, a move to a computed name keeps the value in either order", async (t, world) => {
  const { host, value } = world;
  const body = { on_exists: "adopt", on_destroy: "trash" };
  await succeeds(host.configure({ [db]: { name, ...body } }).apply());
  const first = value(name);

  for (let move = 0; move < 8; move++) {
    await succeeds(host.configure({ [`${other}${move}`]: { name: unknownUntilApply(name), ...body } }).apply());
    t.is(value(name), first);
  }
});

onEachFlavour("adopting restores a trashed secret, and creating leaves it restorable", async (t, world) => {
  const { host, store, value } = world;
  const provider = { on_destroy: "trash" };
  await succeeds(host.configure({ provider, [db]: { name } }).apply());
  const first = value(name);
  await succeeds(host.destroy());

  host.configure({ [db]: { name, on_exists: "adopt", on_destroy: "trash" } });
  t.is(summaries((await succeeds(host.apply())).warnings)[0], "Restored from the trash");
  t.is(value(name), first);
  t.deepEqual((await host.plan()).actions, {});
  await succeeds(host.destroy());

  t.deepEqual((await succeeds(host.configure({ provider, [db]: { name } }).apply())).warnings, []);
  t.not(value(name), first);
  t.is((await store.trash.restore(name, { overwrite: true })).value.reveal(), first);
});

onEachFlavour("a trashed secret of another type stays in the trash", async (t, { host, set, store, value }) => {
  await store.trash.discard(name, (await set(name, "json", { a: 1 })).id);

  t.deepEqual((await succeeds(host.configure({ [db]: { name, on_exists: "adopt" } }).apply())).warnings, []);
  t.regex(value(name), /^\w{30}$/);
  t.is((await store.trash.inspect(name)).state, "superseded");
});

onEachFlavour("a default that has been unset no longer holds, even without a refresh", async (t, world) => {
  const { host } = world;
  host.environment = { CREDHUB_ON_DESTROY: "retain" };
  await succeeds(host.configure({ [db]: { name } }).apply());
  await succeeds(host.apply());
  host.environment = {};

  t.deepEqual(summaries((await succeeds(host.destroy({ refresh: false }))).warnings), [trashed]);
  t.is(await fateOf(world), "trash");
});
