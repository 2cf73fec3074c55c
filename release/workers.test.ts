import { join } from "node:path";
import { inject } from "vitest";
import { describeRuntime } from "../test/runtimes/suite.js";
import { startWorker } from "./workerd.js";

const start = (name) => () => startWorker(join(inject("project"), `examples/workers/${name}.js`), name);

describeRuntime("a Worker", start("stateless"), { sessions: false, watchesSockets: false });
describeRuntime("a Durable Object", start("durable"), { watchesSockets: false });
