#!/usr/bin/env node
import { OVERVIEW } from "./cli/overview.js";

const argv = process.argv.slice(2);
if (argv[0] === "--help" || argv[0] === "-h") console.log(OVERVIEW);
else await (await import("./cli/main.js")).main(argv);
