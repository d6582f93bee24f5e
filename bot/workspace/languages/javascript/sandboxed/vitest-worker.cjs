// Watches test bodies in a worker of vitest.
"use strict";

const { observe, start } = require("./observe.cjs");
const { useRunnersMaps } = require("./sources.cjs");
const { watchSpies } = require("./stand-ins.cjs");

function moduleRecords() {
  const { moduleCache, evaluatedModules } = globalThis.__vitest_worker__;
  return evaluatedModules?.idToModuleMap ?? moduleCache;
}

function loadedModules() {
  return [...moduleRecords()].map(([path, record]) => [path, record.exports]);
}

function runWatched(task, body) {
  return observe(task.id, body, loadedModules);
}

function wrapEachBody({ beforeEach }, { getFn, setFn }) {
  const wrapped = new WeakSet();
  // vitest reads the parameter's text, to see which fixtures a hook wants.
  beforeEach(({ task }) => {
    if (wrapped.has(task)) return;
    wrapped.add(task);
    const body = getFn(task);
    setFn(task, () => runWatched(task, body));
  });
}

/** `suite` is the module "vitest/suite", which later versions replaced with `TestRunner`. */
function watch(vitest, suite) {
  const { TestRunner, vi } = vitest;
  start();
  useRunnersMaps((path) => moduleRecords().get(path)?.meta?.sourceMap);
  watchSpies(vi, "spyOn");
  if (suite) wrapEachBody(vitest, suite);
  else TestRunner.prototype.runTask = (task) => runWatched(task, TestRunner.getTestFn(task));
}

module.exports = { watch };
