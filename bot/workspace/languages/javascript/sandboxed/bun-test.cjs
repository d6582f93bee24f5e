// Records the tests of `bun test`, which is given this file with --preload. Bun has no reporter
// that sees errors, so this wraps the functions of "bun:test" before the test imports them.
"use strict";

const api = require("bun:test");
const { format } = require("node:util");
const engine = require("./bun-engine.cjs");
const { claimResults, emit, shielded } = require("./record.cjs");
const standIns = require("./stand-ins.cjs");

const { close, emitLoadFailure, emitResult } = claimResults();
const NEEDS_LINES = !process.env.VERDICT_NO_LINES;
// Bun gave up on the body. The host looks for the reason in Bun's own report.
const UNFINISHED = { name: "Unfinished", message: "the test did not finish" };

const tests = []; // Each that was declared.
const started = []; // Each run of a body. A table of cases has several.
let suite = { parent: null };

const isWithin = (inner, outer) => inner === outer || (inner.parent && isWithin(inner.parent, outer));

/** Like `body`, but it calls `begin` first, and then its result with `[]` or with `[error]`. */
function watched(body, begin) {
  function wrapper(...given) {
    const end = begin(given);
    const done = given.at(-1);
    const takesDone = body.length >= given.length && /\[native code\]/.test(typeof done === "function" && done);
    if (takesDone) given[given.length - 1] = (error) => (end(error ? [error] : []), done(error));
    const fail = (error) => {
      end([error]);
      throw error;
    };
    try {
      const result = body.apply(this, given);
      if (typeof result?.then === "function") return result.then(() => void (takesDone || end([])), fail);
      if (!takesDone) end([]);
      return result;
    } catch (error) {
      fail(error);
    }
  }
  // Bun gives a callback only to a function that has a parameter for it.
  return Object.defineProperty(wrapper, "length", { value: body.length });
}

/** The name of one row of a table, as Bun makes it. */
function titleOf(template, row) {
  const values = [...row];
  return template
    .replace(/%[sdifjop]/g, (mark) => format(mark === "%p" ? "%j" : mark, values.shift()))
    .replace(/\$(\w+)/g, (whole, key) => (Object(row[0]) === row[0] && key in row[0] ? row[0][key] : whole));
}

function beginBody(test, name) {
  const run = { id: `run ${started.length}`, name, suite: test.suite, isOpen: true };
  let before;
  started.push(run);
  test.hasRun = true;
  emit({ id: run.id }); // With no result after it, this shows that the process ended in the test.
  if (NEEDS_LINES) shielded(() => (engine.noteFunctions(), (before = engine.linesLeft())));
  run.end = (thrown) => {
    if (!run.isOpen) return;
    run.isOpen = false;
    if (before) shielded(() => emit({ id: run.id, lines: engine.linesSince(before), replaced: replaced() }));
    emitResult(run.id, name, thrown.length > 0 ? "failed" : "passed", thrown[0]);
  };
  return run.end;
}

function replaced() {
  engine.noteFunctions();
  const isNew = (callable) => !engine.isNoted(callable);
  return standIns.take((callable) => engine.placeOf(callable)[0], isNew, engine.loadedModules());
}

function declareTest(name, body, isTable) {
  if (NEEDS_LINES) shielded(engine.noteFunctions);
  const test = { name, suite };
  tests.push(test);
  return watched(body, (row) => beginBody(test, isTable ? titleOf(name, row) : name));
}

function declareSuite(_name, body) {
  const parent = suite;
  return watched(body, () => {
    const outer = suite;
    suite = { parent };
    return (thrown) => {
      suite = outer;
      thrown.forEach(emitLoadFailure);
    };
  });
}

/** `test` or `describe`, with all that can be chained to it, such as `.skipIf(x).each(rows)`. */
function wrapped(target, declare, owner, isTable = false) {
  return new Proxy(target, {
    get(_, name) {
      const member = target[name];
      const isChained = typeof member === "function" && !(name in Function.prototype);
      return isChained ? wrapped(member, declare, target, isTable || name === "each") : member;
    },
    apply(_, _self, given) {
      const at = given.findLastIndex((value) => typeof value === "function");
      if (at >= 0) given[at] = declare(`${given[0]?.name ?? given[0]}`, given[at], isTable);
      const result = Reflect.apply(target, owner, given);
      return typeof result === "function" ? wrapped(result, declare, undefined, isTable) : result;
    },
  });
}

function watchHook(name) {
  const register = api[name];
  api[name] = (hook, ...rest) => {
    const home = suite;
    const onEnd = ([error]) => {
      if (name.startsWith("before")) home.broken ??= [error];
      const own = started.filter((run) => isWithin(run.suite, home));
      const affected = { afterAll: own, afterEach: own.slice(-1) }[name] ?? [];
      for (const run of affected) emitResult(run.id, run.name, "error", error);
    };
    const begin = () => (thrown) => thrown.length > 0 && onEnd(thrown);
    return register(typeof hook === "function" ? watched(hook, begin) : hook, ...rest);
  };
}

function recordTheRest() {
  for (const run of started) run.end([UNFINISHED]);
  for (const [index, test] of tests.entries()) {
    let broken = test.suite;
    while (broken && !broken.broken) broken = broken.parent;
    if (broken && !test.hasRun) emitResult(`test ${index}`, test.name, "error", broken.broken[0]);
  }
  close();
}

Error.stackTraceLimit = 100;
api.afterAll(recordTheRest);
for (const name of ["beforeAll", "beforeEach", "afterEach", "afterAll"]) watchHook(name);
for (const name of ["test", "it"]) api[name] = wrapped(api[name], declareTest);
api.describe = wrapped(api.describe, declareSuite);
standIns.watchSpies(api, "spyOn");
standIns.watchSpies(api.jest, "spyOn");
