// Loaded into the application's Node processes. It records the lines that each runs for a test.
// `current-test` holds the test's id, and a file in `servers` says that its process has seen it.
"use strict";

const { mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

const OUT = "/work/out";
// Counting slows these down, and they run none of the project's code.
const TOOL = /\/(npm|npx|pnpm|yarn|turbo|vite|webpack|rollup|typescript|concurrently)([-/.]|$)/;

function watch() {
  const engine = require("/verdict/javascript/engine.cjs");
  const { linesOf } = require("/verdict/javascript/lines.cjs");
  const { emit } = require("/verdict/javascript/record.cjs");
  let seen = "";

  function flush() {
    const counts = engine.takeCounts();
    if (!seen || counts.length === 0) return;
    engine.projectScripts();
    emit({ id: seen, lines: linesOf(counts) });
  }

  function look() {
    const current = readFileSync(`${OUT}/current-test`, "utf8");
    if (current === seen) return;
    flush();
    writeFileSync(`${OUT}/servers/${process.pid}`, (seen = current));
  }

  engine.startCounting();
  mkdirSync(`${OUT}/servers`, { recursive: true });
  writeFileSync(`${OUT}/servers/${process.pid}`, seen);
  setInterval(look, 50).unref();
  process.on("exit", flush);
}

Error.stackTraceLimit = 100;
if (isMainThread && !TOOL.test(process.argv[1] ?? "")) watch();
