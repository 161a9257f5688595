/** Returns a function that runs each piece of work after the one before it has ended, however that ended. */
export function takingTurns() {
  let queue = Promise.resolve();
  return <T>(work: () => Promise<T>): Promise<T> => {
    const result = queue.then(work);
    // The queue drops the result, which may be a large state.
    queue = Promise.allSettled([result]).then(() => undefined);
    return result;
  };
}
