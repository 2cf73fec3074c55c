// Preloaded into the Node programs that are measured. It is idle until the harness sends a command.
import { writeFile } from "node:fs/promises";
import { Session } from "node:inspector/promises";

let profiler;

/** A program may add its own. */
export const commands = {
  heap() {
    globalThis.gc();
    globalThis.gc();
    return process.memoryUsage().heapUsed;
  },

  /**
   * Full collections between a process's first requests leave Node 20's `process.nextTick` several times slower for
   * good. Some contenders would meet them and some not, so all do, like a server that has stood idle.
   */
  async age() {
    for (let tick = 0; tick < 100; tick++) await new Promise(process.nextTick);
    await new Promise(setImmediate);
    for (let count = 0; count < 4; count++) globalThis.gc();
  },

  async startProfile() {
    profiler = new Session();
    profiler.connect();
    await profiler.post("Profiler.enable");
    await profiler.post("Profiler.setSamplingInterval", { interval: 250 });
    await profiler.post("Profiler.start");
  },

  async saveProfile(path) {
    const { profile } = await profiler.post("Profiler.stop");
    await writeFile(path, JSON.stringify(profile));
  },
};

process.on("message", async ({ command, argument }) => process.send({ value: await commands[command](argument) }));
process.on("disconnect", () => process.exit());
