// Watches the body of a test: the lines that it runs, imports aside, and what it replaces.
"use strict";

const Module = require("node:module");
const { promiseHooks } = require("node:v8");
const engine = require("./engine.cjs");
const { linesOf, loadsModule } = require("./lines.cjs");
const { emit, shielded } = require("./record.cjs");
const { isProject, read, toPath } = require("./sources.cjs");
const standIns = require("./stand-ins.cjs");

const TEST_FILE = process.env.VERDICT_TEST_FILE;
const NEEDS_LINES = !process.env.VERDICT_NO_LINES;
const MAX_AWAITS = 200; // Each costs a few milliseconds, and a test may await in a long loop.

const textOf = Function.prototype.toString;
const bodies = new Map(); // Test id to the counts of each stretch of its body so far.
let importDepth = 0;
let importsLate = false;

/** Ends a stretch: what ran since the last one belongs to the bodies that are running. */
function cut() {
  const counts = engine.takeCounts();
  if (importDepth === 0) for (const stretches of bodies.values()) stretches.push(counts);
}

/** Runs `load`, which imports a module before it returns, and leaves its lines out. */
function importing(path, load) {
  if (bodies.size === 0 || importDepth > 0 || !isProject(path)) return load();
  cut();
  importDepth += 1;
  try {
    return load();
  } finally {
    cut();
    importDepth -= 1;
  }
}

function isCalledByTest() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_error, sites) => sites, stackTraceLimit: 4 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const names = sites.map((site) => toPath(site.getFileName() ?? ""));
  return names.find((name) => name.startsWith("/work/")) === TEST_FILE;
}

/** `import()` has no hook. Cutting where the test waits and resumes gives it its own stretch. */
function cutAtAwaits() {
  const awaited = new WeakSet();
  const hasRoom = () => [...bodies.values()].some((stretches) => stretches.length < MAX_AWAITS);
  promiseHooks.onInit((promise) => {
    if (!hasRoom() || !isCalledByTest()) return;
    awaited.add(promise);
    cut();
  });
  promiseHooks.onBefore((promise) => awaited.has(promise) && hasRoom() && cut());
}

function startCounting(program) {
  engine.startCounting();
  const compile = Module.prototype._compile;
  Module.prototype._compile = function (code, path, ...rest) {
    const load = () => compile.call(this, code, path, ...rest);
    return path === program ? load() : importing(path, load);
  };
}

/** Call this once in the process that runs the tests, before the project's code is loaded. */
function start() {
  // V8 counts no blocks in cached bytecode, which a program that the test starts would get.
  delete process.env.NODE_COMPILE_CACHE;
  if (!NEEDS_LINES) return;
  startCounting();
  importsLate = /\bimport(Actual)?\s*\(/.test(read(TEST_FILE) ?? "");
  if (importsLate) cutAtAwaits();
}

function beginBody(id) {
  emit({ id }); // With no result after it, this shows that the process ended in the test.
  if (!NEEDS_LINES) return;
  cut();
  bodies.set(id, []);
  process.env.VERDICT_TEST_ID = id;
}

/** Asking V8 is slow, so it is asked only about functions whose text is in that file's code. */
function definedIn(scripts, path) {
  const ids = [...scripts.keys()].filter((id) => scripts.get(id).path === path);
  const code = ids.map(engine.codeOf).join("\n");
  return (callable) => code.includes(textOf.call(callable)) && engine.homeOf(callable) === path;
}

function* loadedByNode(scripts) {
  for (const [path, loaded] of Object.entries(require.cache)) yield [path, loaded.exports];
  if (!process.features.require_module) return;
  for (const { path, isModule } of [...scripts.values()]) {
    // An ES module that has run is handed over as it is. It does not run again.
    if (isModule && path !== TEST_FILE && /\.m?js$/.test(path))
      yield [path, standIns.peek(() => require(path))];
  }
}

/** `modules` holds `[path, exports]` of what a runner has loaded in a way of its own. */
function endBody(id, modules = []) {
  if (!bodies.has(id)) return;
  cut();
  const stretches = bodies.get(id);
  bodies.delete(id);
  delete process.env.VERDICT_TEST_ID;
  shielded(() => {
    const scripts = engine.projectScripts();
    const own = stretches.filter((counts) => !(importsLate && loadsModule(counts)));
    const loaded = [...modules, ...loadedByNode(scripts)];
    const replaced = standIns.take(engine.homeOf, definedIn(scripts, TEST_FILE), loaded);
    emit({ id, lines: linesOf(own.flat()), replaced });
  });
}

/** Calls `body`, and watches until it returns or, if that is a promise, until it settles. */
function observe(id, body, modules = () => []) {
  const end = () => endBody(id, modules());
  let result;
  beginBody(id);
  try {
    result = body();
  } finally {
    if (typeof result?.then === "function") result = Promise.resolve(result).finally(end);
    else end();
  }
  return result;
}

/** The script that this process was started with, if any. Its top level is no import. */
function programPath() {
  try {
    return require.resolve(process.argv[1]);
  } catch {
    return null;
  }
}

/** In a process that a test started, all that is not an import belongs to that test. */
function observeChild(id) {
  const program = programPath();
  startCounting(program);
  bodies.set(id, []);
  process.on("exit", () => {
    cut();
    engine.projectScripts();
    emit({ id, lines: linesOf(bodies.get(id).flat(), program) });
  });
}

module.exports = { beginBody, endBody, importing, observe, observeChild, start };
