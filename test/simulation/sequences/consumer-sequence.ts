import fc from "fast-check";
import { credhubTf } from "../commands.js";
import { createConsumerWorld, loginsPattern, secret, secretName, stagedPattern, user } from "../consumers.js";
import { Violation } from "./auditor.js";
import { watchLogins } from "./logins.js";
import { fault } from "./moves.js";

// These sequences watch what consumers hold, whereas the sequences of the life cycle watch what the store keeps.

const roles = ["a", "b"];
const maybe = (arbitrary, freq = 2) => fc.option(arbitrary, { freq, nil: undefined });
const rarely = (arbitrary) => fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const event = fc.constantFrom("fallDue", "fallDue", "lengthen", "rotate", "rollBackAtOnce", "rollBack", "emergency");

const round = fc.record(
  {
    before: maybe(event, 6),
    meanwhile: rarely(event),
    failing: maybe(fc.subarray(roles, { minLength: 1 })),
    fault: rarely(fault),
    noRefresh: rarely(fc.constant(true)),
    replace: rarely(fc.constant(true)),
  },
  { noNullPrototype: true },
);

export const consumerSequence = fc.array(round, { minLength: 1, maxLength: 5, size: "max" });

const unstaged = { roles, staged: null, promotes: false };
const inKeys = { keys: { username: "username", password: "password" } };

/**
 * A pattern has the `blocks` for a length of password, and the `key` that commands name. One that `gates` publishes a
 * value only when every consumer has it. With `logins`, each role has a password of its own.
 */
export const patterns = {
  staged: { gates: true, blocks: (length) => stagedPattern({ roles, length }) },
  plain: { blocks: (length) => stagedPattern({ ...unstaged, length }) },
  "plain key": { key: "password", blocks: (length) => stagedPattern({ ...unstaged, key: "password", length }) },
  logins: { logins: true, blocks: (length) => loginsPattern({ length }) },
  "logins in keys": { logins: true, key: "password", blocks: (length) => loginsPattern({ ...inKeys, length }) },
};

const warns = ({ warnings }, ending) => warnings.some(({ summary }) => summary.endsWith(ending));

/**
 * The rounds are played on a secret with two consumers, and are followed by applies in which nothing fails. A control
 * gives another `provider`, or a `harm` that is done to the world after each apply.
 */
export async function playConsumerSequence(flavour, rounds, { counts = {}, pattern, provider, harm }) {
  const world = createConsumerWorld(flavour, { maxVersions: 100, provider });
  const { host, server, clock, database, value, set } = world;
  const { gates, logins, key } = pattern;
  const address = logins ? user : secret;
  const count = (what) => (counts[what] = (counts[what] ?? 0) + 1);
  const published = () => value(secretName)?.password ?? value(secretName);
  const isPending = () => server.contents.names().some((name) => name.endsWith("-next") && value(name));
  const checkLogins = logins && watchLogins(world, count);
  // A login is checked at every moment, so only a shared password can be left behind.
  const isLacking = () => !logins && roles.some((role) => database.passwords[role] !== published());
  let length = 20;
  /** A consumer refused these values in an apply that could not record their delivery, so they are not sent again. */
  const unrecorded = new Set();
  let hasBeenStopped = false;

  async function goBack(request) {
    const wasPending = isPending();
    const { ok } = await credhubTf(world, "rollback", secretName, { key, ...request });
    if (ok) count(wasPending ? "rollbacks of a pending version" : "rollbacks");
    return ok;
  }

  const events = {
    fallDue: async () => clock.advanceDays(91),
    lengthen: async () => length++,
    rotate: () => credhubTf(world, "rotate", secretName, { key }),
    rollBack: () => goBack({}),
    // Two logins refuse a rollback that is not staged.
    rollBackAtOnce: async () => (await goBack({ "no-staged": true })) || goBack({}),
    async emergency() {
      // Whoever writes a login's password by hand turns its clients away, whatever the provider does.
      if (logins) return events.rotate();
      if (isPending()) count("emergency writes over a pending version");
      const password = `emergency-${crypto.randomUUID()}`;
      await (key ? set(secretName, "json", { [key]: password }) : set(secretName, "password", password));
    },
  };

  async function play({ before, meanwhile, failing = [], fault: strike, noRefresh, replace }) {
    await events[before]?.();
    host.configure(pattern.blocks(length));
    const plan = await host.plan({ refresh: !noRefresh, replace: replace ? [address] : [] });
    if (!plan.ok) throw new Violation(`A plan failed: ${plan.errors[0].detail}`);
    // A plan without a refresh asks the store again during apply, and hosts stop if the answer has changed.
    if (!noRefresh) await events[meanwhile]?.();

    const [earlier, wasLacking] = [published(), isLacking()];
    database.failing = new Set(failing);
    server.setFault(strike);
    const outcome = await host.applySaved(plan);
    const { faultStruck } = server;
    server.setFault();
    harm?.(world);
    if (logins) checkLogins();

    if (faultStruck) count("faults");
    if (outcome.errors.some((error) => error.address?.startsWith("database_role"))) {
      count("applies that a consumer failed");
      // An apply records the delivery only of a version that its own resource hands out.
      const isLate = hasBeenStopped && !plan.actions[address];
      if (isLate || (faultStruck && warns(outcome, "would not be retried")))
        unrecorded.add(host.attributes(address).id);
    }
    hasBeenStopped ||= faultStruck;
    if (published() !== earlier) count("publications");
    if (published() !== earlier && gates && isLacking())
      throw new Violation("An apply published a value that a consumer does not have.");
    if (!outcome.ok || noRefresh || meanwhile) return outcome;

    if (isLacking() && !unrecorded.has(host.attributes(address).id))
      throw new Violation("A consumer was left with another value than the published one.");
    if (wasLacking && published() === earlier && warns(plan, "has not reached all its consumers")) count("retries");
    return outcome;
  }

  for (const moves of [{}, ...rounds]) await play(moves);

  // The first apply finishes a pending rotation. The second finishes a rotation that has fallen due behind it.
  for (const _apply of [1, 2]) {
    const { ok, errors } = await play({});
    if (!ok) throw new Violation(`An apply in which nothing failed did not succeed: ${errors[0].detail}`);
  }
  if (isLacking()) {
    count("rotations after an unrecorded delivery");
    unrecorded.clear();
    await play({ before: "lengthen" });
  }
  const { actions, warnings: all } = await host.plan();
  // A rollback may have gone to a value that is shorter than the configuration now asks for.
  const warnings = all.filter(({ summary }) => summary !== "The secret does not match its arguments");
  if (Object.keys(actions).length + warnings.length > 0)
    throw new Violation(`The last plan is not empty: ${JSON.stringify({ actions, warnings })}`);
}
