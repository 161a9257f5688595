import { setImmediate } from "node:timers/promises";
import test from "ava";
import { Queue } from "../../src/secrets/queue.js";

test("tasks with one key run in order, past a failure, and other keys do not wait", async (t) => {
  const queue = new Queue();
  let fail;
  const gate = new Promise((_, reject) => {
    fail = reject;
  });
  const ran = [];
  const first = t.throwsAsync(queue.run(() => gate, "a"));
  const second = queue.run(() => ran.push("a"), "a");
  await queue.run(() => ran.push("b"), "b");
  const drained = queue.drained().then(() => ran.push("drained"));
  await setImmediate();
  t.deepEqual(ran, ["b"]);

  fail(new Error("failed"));
  await Promise.all([first, second, drained]);
  t.deepEqual(ran, ["b", "a", "drained"]);
});
