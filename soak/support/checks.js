/** Rejects if the work takes longer than this. */
export function within(limitMs, what, work) {
  let timer;
  const late = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`Waited ${limitMs / 1000} s for ${what}`)), limitMs);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** Prints and counts verdicts. */
export function createChecks() {
  const checks = {
    passed: 0,
    failed: 0,

    that(name, holds, detail) {
      checks[holds ? "passed" : "failed"]++;
      console.log(`  ${holds ? "ok  " : "FAIL"} ${name}${detail ? `: ${detail}` : ""}`);
    },

    /** A figure that is shown and not judged. */
    note(text) {
      console.log(`       ${text}`);
    },

    /** Counts one failure if the work throws or hangs. */
    async guard(name, limitMs, work) {
      try {
        await within(limitMs, "it to end", work());
      } catch (error) {
        checks.that(name, false, error.message.slice(0, 1000));
      }
    },
  };
  return checks;
}
