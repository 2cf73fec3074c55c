const MAX_BUSY_MS = 2;
/** On Workers the clock stands still while code runs, so time alone would never end a turn. */
const MAX_SENDS_PER_TURN = 1000;

/** Runs a task once the present turn of the event loop, with all its promises, is over. */
export const afterThisTurn: (task: () => void) => unknown = globalThis.setImmediate ?? setTimeout;

/** Makes a long loop of awaited sends yield, so that its events leave and other callers are served. */
export class Pacer {
  #turnStart = Date.now();
  #sends = 0;

  pace(): Promise<void> | undefined {
    if (++this.#sends < MAX_SENDS_PER_TURN && Date.now() - this.#turnStart <= MAX_BUSY_MS) return undefined;
    return new Promise((resolve) => {
      afterThisTurn(() => {
        this.#turnStart = Date.now();
        this.#sends = 0;
        resolve();
      });
    });
  }
}
