import { setTimeout as sleep } from "node:timers/promises";

/** Asks until `find` gives something truthy, and returns that. `what` names it in the error. */
export async function until(what, find, timeoutMs = 15_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 2; Date.now() < deadline; pause = Math.min(pause * 2, 100)) {
    const found = await find();
    if (found) return found;
    await sleep(pause);
  }
  throw new Error(`Waited ${timeoutMs / 1000} s for ${what}`);
}
