// Records the tests of Jest, which is given this file as its --testRunner.
"use strict";

const { createRequire } = require("node:module");
const { beginBody, endBody, importing, start } = require("./observe.cjs");
const { claimResults, idOf } = require("./record.cjs");
const { watchSpies } = require("./stand-ins.cjs");

const brokenByHook = new Set();
let results; // Every Node process loads this file, and only the one that runs tests may claim them.
const emitResult = (...result) => results.emitResult(...result);

/** Jest pairs some errors with another one, whose stack says where the test was defined. */
function thrown(error) {
  return Array.isArray(error) ? (error[0] ?? error[1]) : error;
}

function testsIn(block) {
  return block.children.flatMap((child) => (child.children ? testsIn(child) : child));
}

function onHookFailure({ hook, test, describeBlock, error }) {
  for (const affected of test ? [test] : testsIn(describeBlock)) {
    brokenByHook.add(affected);
    if (hook.type === "afterAll") emitResult(idOf(affected), affected.name, "error", error);
  }
}

function onDone(test) {
  const failed = brokenByHook.has(test) ? "error" : "failed";
  emitResult(idOf(test), test.name, test.errors.length ? failed : "passed", thrown(test.errors[0]));
}

function listen(environment, modules) {
  const handle = environment.handleTestEvent?.bind(environment);
  // Tests get a copy of the environment variables, which they may hand to a child process.
  const variables = environment.global.process.env;
  delete variables.NODE_COMPILE_CACHE;
  environment.handleTestEvent = async (event, state) => {
    await handle?.(event, state);
    const { name, test } = event;
    if (name === "test_fn_start") {
      beginBody(idOf(test));
      if (process.env.VERDICT_TEST_ID) variables.VERDICT_TEST_ID = idOf(test);
    } else if (name === "test_fn_success" || name === "test_fn_failure") {
      delete variables.VERDICT_TEST_ID;
      endBody(idOf(test), modules());
    } else if (name === "test_skip" || name === "test_todo") {
      emitResult(idOf(test), test.name, "skipped");
    } else if (name === "hook_failure") {
      onHookFailure(event);
    } else if (name === "test_done") {
      onDone(test);
    }
  };
}

/** Jest runs modules itself, each through a function that it hands the module's record. */
function watchModules(runtime) {
  const loaded = new Map();
  const [owner, method] = runtime._execModule
    ? [runtime, "_execModule"]
    : [runtime.executor, "exec"];
  const execute = owner[method].bind(owner);
  owner[method] = (record, ...rest) => {
    loaded.set(record.filename, record);
    return importing(record.filename, () => execute(record, ...rest));
  };
  return () => [...loaded].map(([path, record]) => [path, record.exports]);
}

/** Before version 27, Jest ran tests with Jasmine, which tells only the text of a failure. */
function recordText({ testResults }) {
  for (const [index, { title, status, failureMessages }] of testResults.entries()) {
    const [stack = ""] = failureMessages;
    const [, name, message] = /^(?:(\w*Error): )?(.*?)(?:\n\s+at |$)/s.exec(stack);
    const outcome = status === "passed" || status === "failed" ? status : "skipped";
    emitResult(`${index}`, title, outcome, { name, message, stack });
  }
}

/** The runner that this Jest would have used, found as Jest finds it. */
function defaultRunner() {
  let find = createRequire(`${process.cwd()}/`);
  const isOld = parseInt(find("jest/package.json").version) < 27;
  for (const name of ["jest", "jest-cli", "jest-config"]) find = createRequire(find.resolve(name));
  const runner = find(isOld ? "jest-jasmine2" : "jest-circus/runner");
  return [runner.default ?? runner, isOld];
}

module.exports = async (globalConfig, config, environment, runtime, ...rest) => {
  const [run, isOld] = defaultRunner();
  results ??= claimResults();
  if (!isOld) {
    start();
    watchSpies(environment.moduleMocker, "spyOn");
    listen(environment, watchModules(runtime));
  }
  try {
    const result = await run(globalConfig, config, environment, runtime, ...rest);
    if (isOld) recordText(result);
    results.close(result.numFailingTests);
    return result;
  } catch (error) {
    results.emitLoadFailure(error);
    results.close();
    throw error;
  }
};
