// Watches test bodies in a worker of vitest.
"use strict";

const { observe, start } = require("./observe.cjs");
const { watchSpies } = require("./stand-ins.cjs");

function loadedModules() {
  const { moduleCache, evaluatedModules } = globalThis.__vitest_worker__;
  const records = evaluatedModules?.idToModuleMap ?? moduleCache;
  return [...records].map(([path, record]) => [path, record.exports]);
}

/** `suite` is the module "vitest/suite", which later versions replaced with `TestRunner`. */
function watch({ beforeEach, vi, TestRunner }, suite) {
  const getBody = suite?.getFn ?? TestRunner.getTestFn;
  const setBody = suite?.setFn ?? TestRunner.setTestFn;
  const watched = new WeakSet();
  start();
  watchSpies(vi, "spyOn");
  // vitest reads the parameter's text, to see which fixtures a hook wants.
  beforeEach(({ task }) => {
    if (watched.has(task)) return;
    watched.add(task);
    const body = getBody(task);
    setBody(task, (...parameters) => observe(task.id, () => body(...parameters), loadedModules));
  });
}

module.exports = { watch };
