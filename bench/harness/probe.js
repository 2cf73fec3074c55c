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
