// Records the tests of Mocha, which is given this file with --require.
"use strict";

const { createRequire } = require("node:module");
const { beginBody, endBody, start } = require("./observe.cjs");
const { claimResults, idOf } = require("./record.cjs");

const { close, emitLoadFailure, emitResult } = claimResults();
const exported = createRequire(`${process.cwd()}/`)("mocha");
const { Runner } = exported.default ?? exported;
const { run, runTest } = Runner.prototype;

const originalId = (test) => idOf(test.retriedTest?.() ?? test);

function record(test, outcome, error) {
  emitResult(originalId(test), test.title, outcome, error);
}

function recordFailure(runnable, error) {
  if (runnable.type === "test") return record(runnable, "failed", error);
  if (runnable.type !== "hook") return emitLoadFailure(error);
  // Mocha gives up on the rest of a suite whose hook has failed.
  const isAfterAll = runnable.title.startsWith('"after all"');
  runnable.parent.eachTest((test) => {
    const isAffected = isAfterAll || !test.state || test === runnable.ctx.currentTest;
    if (isAffected && !test.isPending()) record(test, "error", error);
  });
}

Runner.prototype.run = function (...parameters) {
  this.on("pass", (test) => record(test, "passed"));
  this.on("pending", (test) => record(test, "skipped"));
  // Ahead of the reporter, which rewrites the error.
  this.prependListener("fail", recordFailure);
  this.on("end", () => close(this.failures));
  return run.apply(this, parameters);
};

Runner.prototype.runTest = function (done) {
  const id = originalId(this.test);
  beginBody(id);
  return runTest.call(this, (error) => {
    endBody(id);
    done(error);
  });
};

process.on("exit", () => close());
start();
