// Usage: node server.js <release> <http|sse>
import { start } from "../../test/matrix/servers/official-legacy.js";
import { loaderFor } from "./load.js";

const [release, transport] = process.argv.slice(2);
console.log(await start(transport, loaderFor(release)));
