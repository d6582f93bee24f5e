// Questions to V8, through an inspector session in this thread, which answers at once.
"use strict";

const { Session } = require("node:inspector");
const { isProject, toPath } = require("./sources.cjs");

const session = new Session();
const scripts = new Map();

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_error, result) => (answer = result));
  return answer;
}

/** Code that is compiled before this call gets no counts below the level of a function. */
function startCounting() {
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url, isModule } }) => {
    const path = toPath(url);
    if (isProject(path)) scripts.set(scriptId, { path, isModule });
  });
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

/** What the project's scripts have run since the last call. */
function takeCounts() {
  const counts = ask("Profiler.takePreciseCoverage")?.result ?? [];
  return counts.filter(({ url }) => isProject(toPath(url)));
}

/** The project's scripts by id. The debugger stays on, since ending it erases block counts. */
function projectScripts() {
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  return scripts;
}

/** Only after `projectScripts`. */
function codeOf(scriptId) {
  return ask("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "";
}

/** The id of the script that defines a function. */
function scriptOf(callable) {
  globalThis.verdictSubject = callable;
  const { objectId } = ask("Runtime.evaluate", { expression: "verdictSubject" }).result;
  delete globalThis.verdictSubject;
  const found = ask("Runtime.getProperties", { objectId, ownProperties: true });
  const place = found?.internalProperties?.find(({ name }) => name === "[[FunctionLocation]]");
  return place?.value.value.scriptId;
}

/** The project's file that defines a function, if any. Only after `projectScripts`. */
function homeOf(callable) {
  return scripts.get(scriptOf(callable))?.path;
}

module.exports = { codeOf, homeOf, projectScripts, startCounting, takeCounts };
