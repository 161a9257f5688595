const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * The first signal is put off until the work has ended, so that Ctrl-C does not leave a lock behind. A second signal
 * ends the process at once.
 */
export async function uninterrupted<T>(work: () => Promise<T>): Promise<T> {
  let received: NodeJS.Signals | undefined;
  function stopListening(): void {
    for (const signal of signals) process.off(signal, putOff);
  }
  function putOff(signal: NodeJS.Signals): void {
    received = signal;
    stopListening();
  }
  for (const signal of signals) process.on(signal, putOff);
  try {
    return await work();
  } finally {
    stopListening();
    // Another listener has heard the signal already, and would take it for a second one.
    if (received && process.listenerCount(received) === 0) process.kill(process.pid, received);
  }
}
