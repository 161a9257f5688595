/** Each piece of work starts once the one before it has ended, even if that one failed. */
export function takingTurns() {
  let queue = Promise.resolve();
  return <T>(work: () => Promise<T>): Promise<T> => {
    const result = queue.then(work);
    // The queue drops the result, which may be a large state.
    queue = Promise.allSettled([result]).then(() => undefined);
    return result;
  };
}
