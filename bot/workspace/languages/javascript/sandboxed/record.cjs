// Writes what each test did to a file of JSON lines, whichever runner runs it.
"use strict";

// Taken now, since a test may leave `fs` mocked.
const { appendFileSync, openSync, writeSync } = require("node:fs");
const { resolve } = require("node:path");
const { stripVTControlCharacters: plain } = require("node:util");
const { signer, takeKey } = require("./signing.cjs");
const { origins } = require("./sources.cjs");

const START_FOLDER = process.cwd();
const FRAME = /^\s+at (?:async )?(?:(.*?) \()?([^()]+):(\d+):(\d+)\)?$/;
const ASSERTION_CLASS = /Assert(ion)?Error$|^JestExtendError$/;
// Some failed expectations of Jest and vitest are plain errors.
const ASSERTION_TEXT =
  /^(expect[.(]|promise resolved .* instead of|Snapshot .* mismatched|expected (number of|any) )/s;

const { stringify } = JSON;
const ids = new Map();
let file;
let writeOwn = writeLine; // In the process that has the key, it signs.

/** An id for a runner's own object for a test. */
function idOf(test) {
  if (!ids.has(test)) ids.set(test, `${ids.size}`);
  return ids.get(test);
}

function writeLine(record, sign = (text) => text) {
  file ??= openSync("/work/out/records.jsonl", "a");
  writeSync(file, `${sign(stringify(record))}\n`);
}

/** What a test ran and replaced. Any process may say that. */
function emit({ id, lines, replaced }) {
  writeOwn({ id, lines, replaced });
}

/** Runs the recorder's own work in the midst of a test, which must not fail because of it. */
function shielded(work) {
  try {
    work();
  } catch (error) {
    appendFileSync("/work/out/recorder-fault", `${error?.stack}\n`);
  }
}

function className(error) {
  // vitest hands over a copy, whose constructor is the text "Function<Name>".
  const made = error.constructor;
  const name = typeof made === "string" ? made.slice("Function<".length, -1) : made?.name;
  const isTelling = /.(Error|Exception)$/.test(name ?? "") && name !== "NodeError";
  return isTelling ? name : String(error.name ?? "Error");
}

function isAssertion(error, message, frames) {
  const thrower = frames.at(-1)?.places[0][0] ?? "";
  return (
    ASSERTION_CLASS.test(className(error)) ||
    "matcherResult" in error ||
    "showDiff" in error ||
    (className(error) === "Error" && ASSERTION_TEXT.test(message)) ||
    /\/node_modules\/(expect\.js|unexpected|@hapi\/code|uvu\/assert)\//.test(thrower)
  );
}

/** Mocha shortens the paths in a stack. */
function absolute(url) {
  return /^(\w+:|<)/.test(url) ? url : resolve(START_FOLDER, url);
}

function bracketUnlessFile([path, line]) {
  return [path.startsWith("/") ? path : `<${path}>`, line];
}

function framesOf(stack, message) {
  // A message can quote another error's stack.
  const own =
    message && stack.includes(message) ? stack.split(message).slice(1).join(message) : stack;
  return own
    .split("\n")
    .map((line) => FRAME.exec(line))
    .filter((found) => found && !found[2].startsWith(__dirname))
    .map(([, name = "", url, line, column]) => ({
      function: name
        .replace(/^new | \[as .*|^<anonymous>$/g, "")
        .split(".")
        .at(-1),
      places: origins(absolute(url), Number(line), Number(column) - 1).map(bracketUnlessFile),
    }))
    .reverse();
}

/** A thrown value as a record's `failure`. */
function describe(thrown) {
  const error = typeof thrown === "object" && thrown !== null ? thrown : { message: `${thrown}` };
  const message = plain(String(error.message ?? ""));
  const frames = framesOf(plain(String(error.stack ?? "")), message);
  const kind = isAssertion(error, message, frames) ? "AssertionError" : className(error);
  return { kind, message: message.slice(0, 10_000), frames };
}

function resultOf(id, name, outcome, error) {
  const hasFailure = outcome === "failed" || outcome === "error";
  return { id, name, outcome, failure: hasFailure ? describe(error) : null };
}

/** A result with no signature. It is a probe's answer, and voids the run of a test. */
function emitAnswer(...result) {
  writeLine(resultOf(...result));
}

/**
 * The only way to record results. The caller must keep it from the tests. With no key, it belongs
 * to a runner that a test has started, and records nothing.
 */
function claimResults(key = takeKey()) {
  const sign = key && signer(key);
  let isClosed = false;

  function write(record) {
    if (sign) writeLine(record, sign);
    if (sign && isClosed && !record.closes) writeLine({ closes: true }, sign);
  }

  /** Says that the runner has finished, with the number of failures that it counted. */
  function close(failures) {
    isClosed = true;
    write({ closes: true, failures });
  }

  if (sign) writeOwn = write;
  return {
    close,
    emitResult: (...result) => write(resultOf(...result)),
    emitLoadFailure: (error) => write({ unloadable: true, failure: describe(error) }),
  };
}

module.exports = { claimResults, emit, emitAnswer, idOf, shielded };
