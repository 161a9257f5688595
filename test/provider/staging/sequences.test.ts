import test from "ava";
import fc from "fast-check";
import "../../simulation/no-waiting.js";
import { loginsPattern, secretName, user } from "../../simulation/consumers.js";
import { ref } from "../../simulation/host/configuration.js";
import { neverRetries } from "../../simulation/sequences/broken-providers.js";
import { consumerSequence, patterns, playConsumerSequence } from "../../simulation/sequences/consumer-sequence.js";
import { checkFloors, defaultSeed, playing } from "../../simulation/sequences/effort.js";
import { flavours } from "../../simulation/stores/server.js";

// A floor says how often 200 sequences on one store must come to an outcome.
const common = { publications: 300, "applies that a consumer failed": 50, faults: 30, rollbacks: 30 };
const staging = { ...common, "rollbacks of a pending version": 10, "emergency writes over a pending version": 10 };
const retrying = { ...common, retries: 30 };
const switching = { ...common, "switches of login": 200 };

const promises = {
  staged: ["publishes a value that a consumer lacks, or leaves a consumer behind", 50, staging],
  plain: ["leaves a failed consumer behind", 20, retrying],
  "plain key": ["leaves a failed consumer behind", 12, retrying],
  logins: ["turns away a client with the published or the previous value", 20, switching],
  "logins in keys": ["turns away a client with the published or the previous value", 12, switching],
};

/** The secret is staged, but its new password goes to the very login that is published. */
function oneLogin(length) {
  const { [user]: settings, "database_role.b": _idle, "ephemeral.credhub_user.b": _its, ...blocks } = loginsPattern();
  return {
    [user]: { ...settings, usernames: null, username: "a", staged: true, length },
    "ephemeral.credhub_user.a": { cred_id: ref(user, "id") },
    "database_role.a": { ...blocks["database_role.a"], password_wo_version: ref(user, "revision") },
    "credhub_promotion.db": { cred_id: ref(user, "id"), depends_on: ["database_role.a"] },
  };
}

function dropIdleLogin({ database, value }) {
  if (value(secretName).username === "b") delete database.passwords.a;
}

const controls = {
  "a secret that is not staged": [
    { pattern: { ...patterns.plain, gates: true } },
    /published a value that a consumer does not have/,
  ],
  "a provider that does not retry": [{ pattern: patterns.plain, provider: neverRetries }, /A consumer was left/],
  "a user with one login": [{ pattern: { logins: true, blocks: oneLogin } }, /the published value was turned away/],
  "a login that is dropped early": [
    { pattern: patterns.logins, harm: dropIdleLogin },
    /the previous value was turned away/,
  ],
};

/** These sequences once broke a user with two logins. */
const regressions = {
  "a rollback that is given up for a new password leaves no login with its id": [
    { before: "rotate", failing: ["b"] },
    { before: "lengthen", meanwhile: "rollBack" },
  ],
  "a rollback between a plan and its apply does not change the planned logins": [
    { before: "rotate", meanwhile: "rollBack" },
  ],
};

const sequencesHold = (flavour, options) =>
  fc.asyncProperty(consumerSequence, (moves) => playConsumerSequence(flavour, moves, options));

for (const flavour of flavours) {
  for (const [name, [harm, count, floors]] of Object.entries(promises)) {
    test.serial(`${flavour}, ${name}: no sequence ${harm}`, async (t) => {
      const [counts, settings] = [{}, playing(count)];
      await fc.assert(sequencesHold(flavour, { counts, pattern: patterns[name] }), settings);

      checkFloors(t, counts, floors, settings, 200);
    });
  }

  for (const [title, rounds] of Object.entries(regressions)) {
    test.serial(`${flavour}: ${title}`, (t) =>
      t.notThrowsAsync(playConsumerSequence(flavour, rounds, { pattern: patterns.logins })),
    );
  }

  for (const noRefresh of [false, true]) {
    test.serial(`${flavour}: a key whose replacement failed is replaced again, noRefresh: ${noRefresh}`, async (t) => {
      const fault = { on: "write" };
      const rounds = [{ replace: true, fault }, { noRefresh, fault }, { noRefresh }];
      const counts = {};
      await playConsumerSequence(flavour, rounds, { counts, pattern: patterns["plain key"] });

      t.like(counts, { faults: 2, publications: 2 });
    });
  }

  for (const [title, [options, complaint]] of Object.entries(controls)) {
    test.serial(`${flavour}: the sequences catch ${title}`, async (t) => {
      const settings = { ...playing(200), seed: defaultSeed, endOnFailure: true };
      const { errorInstance } = await fc.check(sequencesHold(flavour, options), settings);

      t.regex(errorInstance?.message ?? "Nothing was caught.", complaint);
    });
  }
}
