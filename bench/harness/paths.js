import { fileURLToPath } from "node:url";

export const inRoot = (path = "") => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const inBench = (path = "") => inRoot(`bench/${path}`);
export const program = (name) => inBench(`programs/${name}`);
export const CLI = inRoot("dist/cli.js");
