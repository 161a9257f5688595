const realNow = Date.now;
let turn = Promise.resolve();

/** Each simulated world has a clock of its own, which runs with the real time and can be moved ahead of it. */
export class Clock {
  #offset = 0;

  now = () => realNow() + this.#offset;

  setTo(time) {
    this.#offset = time - realNow();
  }

  advanceDays(days) {
    this.#offset += days * 86_400_000;
  }

  /** `work` sees this clock's time and these variables. Both belong to the whole process, so callers take turns. */
  during(environment, work) {
    const running = turn.then(async () => {
      const before = Object.keys(environment).map((name) => [name, process.env[name]]);
      Object.assign(process.env, environment);
      Date.now = this.now;
      try {
        return await work();
      } finally {
        Date.now = realNow;
        for (const [name, value] of before) {
          if (value === undefined) delete process.env[name];
          else process.env[name] = value;
        }
      }
    });
    turn = running.catch(() => {});
    return running;
  }
}
