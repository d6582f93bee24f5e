// Whether a step reached the project's code, and where a function is defined, by V8's inspector.
"use strict";

const { Session } = require("node:inspector");
const job = require("./job.json");

const { isProject, origins, toPath } = require(`${job.helpers}/sources.cjs`);
const HOLDER = "verdictCallee";

const inspector = new Session();
const urls = new Map(); // Of each script that has run, by its id.

function startCounting() {
  inspector.connect();
  inspector.post("Profiler.enable");
  inspector.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

/** Whether any of the project's code has run since this was last asked. */
function takeReached() {
  let scripts = [];
  inspector.post("Profiler.takePreciseCoverage", (_error, taken) => (scripts = taken.result));
  for (const { scriptId, url } of scripts) urls.set(scriptId, url);
  return scripts.some(({ url, functions }) => {
    const path = toPath(url);
    return isProject(path) && path !== job.testFile && functions.some((f) => f.ranges[0].count > 0);
  });
}

/** `[path, line]` of the source that defines `callee`, if that is the project's. */
function placeOf(callee) {
  let place;
  process[HOLDER] = callee;
  const look = (objectId) =>
    inspector.post("Runtime.getProperties", { objectId }, (_error, all) => {
      const inner = (name) => all?.internalProperties?.find((one) => one.name === name);
      const bound = inner("[[TargetFunction]]");
      if (bound) look(bound.value.objectId);
      else place = inner("[[FunctionLocation]]");
    });
  inspector.post("Runtime.evaluate", { expression: `process.${HOLDER}` }, (_error, found) => look(found?.result.objectId));
  delete process[HOLDER];
  const { scriptId, lineNumber, columnNumber } = place?.value.value ?? {};
  const url = urls.get(scriptId);
  return url && isProject(toPath(url)) ? origins(url, lineNumber + 1, columnNumber).at(-1) : [];
}

module.exports = { placeOf, startCounting, takeReached };
