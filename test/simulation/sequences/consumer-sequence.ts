import fc from "fast-check";
import { managing } from "../../support/managed.js";
import { credhubTf } from "../commands.js";
import { createConsumerWorld, secret, secretName, stagedPattern } from "../consumers.js";
import { Violation } from "./auditor.js";
import { fault } from "./moves.js";

// These sequences watch what consumers hold, whereas the sequences of the life cycle watch what the store keeps.

const roles = ["a", "b"];
const maybe = (arbitrary, freq = 2) => fc.option(arbitrary, { freq, nil: undefined });
const rarely = (arbitrary) => fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const event = fc.constantFrom("fallDue", "fallDue", "lengthen", "rotate", "rollBack", "rollBackStaged", "emergency");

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

/**
 * The rounds are played on a staged password with two consumers, and are followed by applies in which nothing fails.
 */
export async function playConsumerSequence(flavour, rounds, { counts = {}, staged = true } = {}) {
  const world = createConsumerWorld(flavour, { maxVersions: 100 });
  const { host, server, clock, database, value, set } = world;
  const count = (what) => (counts[what] = (counts[what] ?? 0) + 1);
  const isPending = async () => (await managing(world.store, secretName).look()).pending !== null;
  let length = 20;
  /** These values were written straight under the real name. Consumers are sent such a value only once. */
  const unstaged = new Set();
  let hasMissedUnstaged = false;

  async function goBack(request) {
    const wasPending = await isPending();
    const { ok, result } = await credhubTf(world, "rollback", secretName, request);
    if (!ok) return;
    if (!result.staged) unstaged.add(value(secretName));
    count(wasPending ? "rollbacks of a pending version" : "rollbacks");
  }

  const events = {
    fallDue: async () => clock.advanceDays(91),
    lengthen: async () => length++,
    rotate: () => credhubTf(world, "rotate", secretName),
    rollBack: () => goBack({}),
    rollBackStaged: () => goBack({ staged: true }),
    async emergency() {
      if (await isPending()) count("emergency writes over a pending version");
      await set(secretName, "password", `emergency-${crypto.randomUUID()}`);
      unstaged.add(value(secretName));
    },
  };

  async function play({ before, meanwhile, failing = [], fault: strike, noRefresh, replace }) {
    await events[before]?.();
    host.configure(stagedPattern({ roles, length, staged }));
    const plan = await host.plan({ refresh: !noRefresh, replace: replace ? [secret] : [] });
    if (!plan.ok) throw new Violation(`A plan failed: ${plan.errors[0].detail}`);
    // A plan without a refresh asks the store again during apply, and hosts stop if the answer has changed.
    if (!noRefresh) await events[meanwhile]?.();

    const published = value(secretName);
    database.failing = new Set(failing);
    server.setFault(strike);
    const outcome = await host.applySaved(plan);
    if (server.faultStruck) count("faults");
    server.setFault();
    if (outcome.errors.some(({ address }) => address?.startsWith("database_role"))) {
      count("applies that a consumer failed");
      hasMissedUnstaged ||= unstaged.has(published) && !(await isPending());
    }
    if (value(secretName) === published) return outcome;

    count("publications");
    if (roles.some((role) => database.passwords[role] !== value(secretName)))
      throw new Violation("An apply published a value that a consumer does not have.");
    return outcome;
  }

  for (const moves of [{}, ...rounds]) await play(moves);

  // The rotation guide tells whoever has missed an unstaged value to rotate.
  if (hasMissedUnstaged) length++;
  // The first apply finishes a pending rotation. The second finishes a rotation that has fallen due behind it.
  for (const _apply of [1, 2]) {
    const { ok, errors } = await play({});
    if (!ok) throw new Violation(`An apply in which nothing failed did not succeed: ${errors[0].detail}`);
    if (roles.some((role) => database.passwords[role] !== value(secretName)))
      throw new Violation("A consumer was left with another value than the published one.");
  }
  const { actions, warnings: all } = await host.plan();
  // A rollback may have gone to a value that is shorter than the configuration now asks for.
  const warnings = all.filter(({ summary }) => summary !== "The secret does not match its arguments");
  if (Object.keys(actions).length + warnings.length > 0)
    throw new Violation(`The last plan is not empty: ${JSON.stringify({ actions, warnings })}`);
}
