// Records the tests of `node --test`. Its reporters see only copies of errors, in another process.
// But each test is an async resource, which is how this gets hold of it.
"use strict";

const { createHook } = require("node:async_hooks");
const { mock } = require("node:test");
const { beginBody, endBody, observe, start } = require("./observe.cjs");
const { claimResults } = require("./record.cjs");
const { watchSpies } = require("./stand-ins.cjs");

const NOT_THE_BODY = ["hookFailed", "cancelledByParent"];

const { close, emitLoadFailure, emitResult } = claimResults();
const ids = new Map();
const isCase = (test) => test.constructor.name === "Test" && Boolean(test.parent);
const thrownBy = ({ error }) => (error?.code === "ERR_TEST_FAILURE" && error.cause) || error;
const casesIn = (suite) => suite.subtests.flatMap((test) => (isCase(test) ? test : casesIn(test)));

function outcomeOf(test) {
  if (test.skipped || test.isTodo) return "skipped";
  if (test.passed) return "passed";
  return NOT_THE_BODY.includes(test.error?.failureType) ? "error" : "failed";
}

function record(test) {
  if (isCase(test)) {
    endBody(ids.get(test));
    emitResult(ids.get(test), test.name, outcomeOf(test), thrownBy(test));
  } else if (test.error?.failureType === "hookFailed") {
    for (const inner of casesIn(test))
      emitResult(ids.get(inner), inner.name, "error", thrownBy(test));
  } else if (test.error?.failureType === "testCodeFailure") {
    emitLoadFailure(thrownBy(test)); // The function given to `describe` threw.
  }
}

function runBody(test, body, parameters) {
  const id = ids.get(test);
  if (parameters.length < 2) return observe(id, () => body(...parameters));
  const [context, done] = parameters;
  beginBody(id);
  return body(context, (error) => {
    endBody(id);
    done(error);
  });
}

function adopt(test) {
  ids.set(test, `${ids.size}`);
  const { runInAsyncScope, report } = test;
  test.runInAsyncScope = (body, context, ...parameters) => {
    const watched = () => runBody(test, body.bind(context), parameters);
    return isCase(test) && body === test.fn
      ? runInAsyncScope.call(test, watched)
      : runInAsyncScope.call(test, body, context, ...parameters);
  };
  test.report = (...parameters) => {
    record(test);
    return report.apply(test, parameters);
  };
}

function watch() {
  start();
  watchSpies(Object.getPrototypeOf(mock), "method");
  createHook({
    init(_id, type, _trigger, resource) {
      if (type === "Test" && resource.constructor.name !== "TestHook") adopt(resource);
    },
  }).enable();
  process.on("uncaughtExceptionMonitor", (error) => ids.size === 0 && emitLoadFailure(error));
  // The runner itself needs the first of these, and a test may remove the listeners of the second.
  for (const event of ["beforeExit", "exit"]) process.on(event, () => close());
}

module.exports = { watch };
