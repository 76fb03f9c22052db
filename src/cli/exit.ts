export const EXIT = { done: 0, failed: 1, usage: 2, different: 3, interrupted: 130 };

/** The first signal stops the run cleanly. A second is for when that takes too long. */
export function interruptSignal(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => (interrupt.signal.aborted ? process.exit(EXIT.interrupted) : interrupt.abort()));
  }
  return interrupt.signal;
}
