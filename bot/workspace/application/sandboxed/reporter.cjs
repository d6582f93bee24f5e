// Records each test's result. It runs in Playwright's main process, before a test file is loaded.
"use strict";

const { copyFileSync, readFileSync, writeFileSync } = require("node:fs");
const { basename } = require("node:path");
const { stripVTControlCharacters: plain } = require("node:util");
const { claimResults } = require("/verdict/javascript/record.cjs");
const { OUT, plan } = require("./plan.cjs");

const { close, emitLoadFailure, emitResult } = claimResults(readFileSync(0, "utf8"));

const EXPECTATION = /\bexpect\(\w*\)\./;
const CLASS = /^(\w*Error): /;

/** In older versions, a message of the test's own replaces the line that names `expect`. */
function isOfExpect(message, steps) {
  const isIt = (step) => step.category === "expect" && message && step.error?.message === message;
  return steps.some((step) => isIt(step) || isOfExpect(message, step.steps));
}

/** Playwright hands over an error as text, with its class at the start of the message or stack. */
function rebuilt({ message, value, stack }, steps = []) {
  const text = plain(message ?? value ?? "");
  const name = CLASS.exec(text)?.[1] ?? CLASS.exec(stack ?? "")?.[1] ?? "Error";
  const rest = text.replace(CLASS, "");
  const kind = /^Test timeout of/.test(rest) ? "TimeoutError" : name;
  const isAssertion = EXPECTATION.test(rest) || isOfExpect(message, steps);
  return { name: isAssertion ? "AssertionError" : kind, message: rest, stack };
}

function outcomeOf(test, result) {
  if (result.status === "skipped" || test.expectedStatus !== "passed") return "skipped";
  if (result.status === "passed") return "passed";
  return result.steps.some((step) => step.category === "hook" && step.error) ? "error" : "failed";
}

module.exports = class {
  onTestEnd(test, result) {
    // Any other project is one that the suite runs first, to sign in or to seed.
    const isSetUp = !test.titlePath().some((title) => title.endsWith(basename(plan.entry)));
    if (isSetUp && !test.ok()) {
      const error = rebuilt(result.errors[0] ?? {});
      const found = { path: test.location.file, headline: `${error.name}: ${error.message}` };
      writeFileSync(`${OUT}/set-up.json`, JSON.stringify(found));
    }
    if (test.location.file !== plan.test) return;
    const failure = rebuilt(result.errors[0] ?? {}, result.steps);
    emitResult(test.id, test.title, outcomeOf(test, result), failure);
    const trace = result.attachments.find(({ name }) => name === "trace");
    if (trace?.path) copyFileSync(trace.path, `${OUT}/${test.id}.zip`);
  }

  onError(error) {
    emitLoadFailure(rebuilt(error));
  }

  onEnd() {
    close();
  }

  printsToStdio() {
    return false;
  }
};
