import { loadSecrets } from "../../src/scan/secrets.js";
import { noProgress } from "../rotation/harness.js";
import { onEachFlavour, succeeds } from "../simulation/world.js";

const name = "/secret/app";

onEachFlavour("--ignore covers a secret's staged copy and its trashed keys", async (t, { host, store }) => {
  const owner = (key, others) => ({ [`credhub_password.${key}`]: { name, key, ...others } });
  await succeeds(host.configure({ ...owner("a"), ...owner("b", { staged: true }) }).apply());
  await succeeds(host.configure(owner("b", { staged: true })).apply());
  const load = (...ignore) => loadSecrets(store, { path: ["/secret"], versions: 5, ignore }, noProgress);
  const ignoredPlaces = async (entry) =>
    (await load(entry)).gaps
      .filter(({ reason }) => reason === "ignored")
      .map((gap) => `${gap.name.slice(name.length).replace(/-[0-9a-f]{16}/, "")} ${gap.field.at(-1)}`)
      .sort();

  t.is((await load()).checked.secrets, 2);
  t.is((await load(name)).checked.secrets, 0);
  t.deepEqual(new Set((await ignoredPlaces(name)).map((place) => place.split(" ")[1])), new Set(["a", "b"]));
  t.deepEqual(await ignoredPlaces(`${name}#a`), [" a"]);
  t.deepEqual(await ignoredPlaces(`${name}#b`), [".credhub-tf-next b"]);
});
