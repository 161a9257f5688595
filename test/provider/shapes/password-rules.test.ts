import test from "ava";
import { drawClassCounts, generatePassword } from "../../../src/secrets/generators/password.js";
import { decodeRecords } from "../../../src/stores/vault/records.js";
import { createWorld, onEachFlavour, succeeds } from "../../simulation/world.js";

const [address, name] = ["credhub_password.it", "/secret/it"];
const count = (password, pattern) => password.match(pattern)?.length ?? 0;
const counts = (password) => [/[A-Z]/g, /[a-z]/g, /\d/g, /[^A-Za-z\d]/g].map((pattern) => count(password, pattern));

test("minimums that fill the whole length are met exactly, at any position", (t) => {
  const rules = { length: 40, min_upper: 2, min_lower: 3, min_numeric: 5, min_special: 30, override_special: "_%" };
  const passwords = Array.from({ length: 200 }, () => generatePassword(rules));

  for (const password of passwords) t.deepEqual([...counts(password), count(password, /[_%]/g)], [2, 3, 5, 30, 30]);
  for (const end of [/^[_%]/, /^[^_%]/, /[_%]$/, /[^_%]$/]) t.true(passwords.some((password) => end.test(password)));
});

test("class counts are as likely as the passwords that have them", (t) => {
  const classes = [
    { members: "a", minimum: 1 },
    { members: "xyz", minimum: 1 },
  ];
  // Of the 36 passwords of three characters, 9 have two of "a".
  const twos = Array.from({ length: 4000 }, () => drawClassCounts(classes, 3)).filter(([a]) => a.count === 2).length;
  // The bound allows seven standard deviations. An even choice between the two counts would give 2000.
  t.true(Math.abs(twos - 1000) < 192, String(twos));
});

test("rules that no password can meet fail validation", async (t) => {
  const cases = [
    [{ length: 8, min_upper: 4, min_lower: 4 }, /need 9 characters.*but length is 8/],
    [{ min_special: 28 }, /need 31 characters.*but length is 30/],
    [{ min_numeric: 1, exclude_number: true }, /min_numeric asks for characters that exclude_number = true leaves out/],
    [{ override_special: "!", include_special: false }, /override_special asks for characters/],
    [{ override_special: "!a" }, /only ASCII punctuation/],
    [{ override_special: "!\n" }, /only ASCII punctuation/],
    [{ override_special: "€" }, /only ASCII punctuation/],
    [{ override_special: "!".repeat(101) }, /at most 100/],
    [{ min_upper: -1 }, /0/],
  ];
  for (const [rules, message] of cases) {
    const { errors } = await createWorld("vault")
      .host.configure({ [address]: { name, ...rules } })
      .plan();
    t.regex(errors[0].detail, message);
  }
});

onEachFlavour("an edit of the rules writes a version only if it changes them in effect", async (t, world) => {
  const apply = (rules) => succeeds(world.host.configure({ [address]: { name, ...rules } }).apply());
  await apply({ override_special: "!#" });
  await apply({ override_special: "#!!", include_special: true, min_special: 1, min_upper: 0 });
  t.is(world.versionCount(name), 1);

  await apply({ override_special: "!#", min_numeric: 20 });
  t.regex(world.host.attributes(address).rotation_reason, /^min_numeric changed/);
  t.true(count(world.value(name), /\d/g) >= 20);
});

// Users' stores hold this record, so it must stay readable.
test("the frozen record of a password's rules reads back whole", (t) => {
  const record = '{"version":3,"override_special":"+\\"","min_upper":2,"min_lower":3,"min_numeric":4,"min_special":5}';
  t.deepEqual(decodeRecords({ "credhub-tf.generated": record }, 3).recipe, {
    override_special: '+"',
    min_upper: 2,
    min_lower: 3,
    min_numeric: 4,
    min_special: 5,
  });
});
