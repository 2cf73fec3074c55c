// Installs Node 24 if need be, and prints the path of its binary.
import { installNode24 } from "./install.js";

console.log(await installNode24());
