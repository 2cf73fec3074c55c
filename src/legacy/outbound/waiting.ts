export type Timer = ReturnType<typeof setTimeout>;

/** How long we wait for something that a call can do without. */
export const BRIEF_MS = 1000;

/** The pause after so many failures in a row. */
export function backOffMs(failures: number): number {
  return Math.min(100 * 2 ** failures, 30_000);
}

/** A timer that does not keep the process alive. */
export function idleTimer(callback: () => void, delayMs: number): Timer {
  const timer = setTimeout(callback, delayMs);
  timer.unref?.();
  return timer;
}

/** Waits for work to end in any way, but no longer than `limitMs`. Resolves with whether it did. */
export function atMost(limitMs: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs, false);
    const done = () => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(done, done);
  });
}
