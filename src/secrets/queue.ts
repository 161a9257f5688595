/** Runs asynchronous tasks one after another. A task that fails does not hold up the next. */
export class Queue {
  readonly #tails = new Map<string, Promise<void>>();

  /** Starts `task` once every earlier task with the same key has ended. Tasks with other keys run alongside it. */
  run<T>(task: () => T | Promise<T>, key = ""): Promise<T> {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(task);
    // The tail drops the result, which may be large.
    const tail = Promise.allSettled([result]).then(() => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    });
    this.#tails.set(key, tail);
    return result;
  }

  /** Resolves once the tasks queued so far have ended. */
  async drained(): Promise<void> {
    await Promise.all(this.#tails.values());
  }
}
