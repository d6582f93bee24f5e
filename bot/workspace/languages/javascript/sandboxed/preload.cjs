// Loaded through NODE_OPTIONS into every Node process of a test run. Like all files in this
// folder, it runs on the project's Node (18 and up) and needs no package.
"use strict";

const { VERDICT_TEST_ID, VERDICT_TEST_FILE, VERDICT_RUNNER } = process.env;

// The default of 10 frames often ends before the test's own.
Error.stackTraceLimit = 100;

// A project's own test command can't be given more options, so its runner takes them here.
const { VERDICT_OPTIONS } = process.env;
const program = require("node:path").parse(process.argv[1] ?? "");
if (VERDICT_OPTIONS && program.name.replace(/^_/, "") === VERDICT_RUNNER) {
  process.argv.push(...JSON.parse(VERDICT_OPTIONS));
  delete process.env.VERDICT_OPTIONS;
}

if (VERDICT_TEST_ID) {
  require("./observe.cjs").observeChild(VERDICT_TEST_ID);
} else if (VERDICT_RUNNER === "jest") {
  // Jest would put the recorder through the project's Babel, were it not loaded already.
  require("./jest.cjs");
} else if (VERDICT_RUNNER === "node" && process.argv[1] === VERDICT_TEST_FILE) {
  // `node --test` runs the file in a second process, and only that one is without the flag.
  if (!process.execArgv.includes("--test")) require("./node-test.cjs").watch();
}
