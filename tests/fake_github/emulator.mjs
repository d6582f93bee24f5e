// Starts the `emulate` package. Arguments: its entry point, and its options as JSON.
import { pathToFileURL } from "node:url";

const [entryPoint, options] = process.argv.slice(2);
const { createEmulator } = await import(pathToFileURL(entryPoint));
await createEmulator(JSON.parse(options));
console.log("ready");

// Ends with the test that started it, however that test ends.
process.stdin.on("end", () => process.exit()).resume();
