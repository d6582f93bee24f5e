// What Bun can tell of the project's code. It has no inspector, only the coverage of `bun test`.
"use strict";

const { codeCoverageForFile } = require("bun:jsc");
const { isProject, read } = require("./sources.cjs");
const { functionsIn, peek } = require("./stand-ins.cjs");

const TEST_FILE = process.env.VERDICT_TEST_FILE;
// A line that is neither empty, nor a comment, nor only brackets.
const HAS_CODE = /^(?!\s*(\/\/|\/\*|\*( |\/|$))).*[\w$]/;

const exporters = new WeakMap(); // Each function, and the modules that offered it when first seen.
const noted = new Set();

function loadedPaths() {
  return Object.keys(require.cache).filter((path) => isProject(path) && path !== TEST_FILE);
}

/** `[path, exports]` of each module of the project that has run. */
function loadedModules() {
  return loadedPaths().map((path) => [path, peek(() => require.cache[path].exports)]);
}

/** For each loaded module, the lines that have never run. Bun gives them as "3-5,9". */
function linesLeft() {
  const left = new Map();
  for (const path of loadedPaths()) {
    const row = peek(() => codeCoverageForFile(path, false));
    if (!row) continue;
    const lines = new Set();
    for (const [, first, last = first] of row.split("|").at(-1).matchAll(/(\d+)(?:-(\d+))?/g)) {
      for (let line = Number(first); line <= Number(last); line++) lines.add(line);
    }
    left.set(path, lines);
  }
  return left;
}

/** Path to the lines that first ran after `before`, a result of `linesLeft`. Imports are not in it. */
function linesSince(before) {
  const lines = {};
  for (const [path, left] of linesLeft()) {
    const ran = [...(before.get(path) ?? [])].filter((line) => !left.has(line));
    const texts = ran.length > 0 ? (read(path) ?? "").split("\n") : [];
    const own = ran.filter((line) => HAS_CODE.test(texts[line - 1] ?? ""));
    if (own.length > 0) lines[path] = own;
  }
  return lines;
}

/** Notes the functions of each module that is new, before a test can replace them. */
function noteFunctions() {
  for (const [path, exported] of loadedModules().filter(([path]) => !noted.has(path))) {
    noted.add(path);
    const own = typeof exported === "function" ? [["", exported]] : [];
    for (const [, callable] of [...own, ...functionsIn(exported, new Set())]) {
      exporters.set(callable, [...(exporters.get(callable) ?? []), path]);
    }
  }
}

/** `[path, line]` of a noted function, going by its name. The line is missing if that fails. */
function placeOf(callable) {
  const paths = exporters.get(callable) ?? [];
  const name = `${callable.name}`.replace(/[^\w]/g, "\\$&");
  const definition = new RegExp(
    `\\b(function\\*?|class|const|let|var)\\s+${name}(?![\\w$])(?!.*\\brequire\\()` +
      `|^\\s*((static|async|public)\\s+)*${name}\\s*[(<](?!.*[;)]\\s*$)`,
  );
  for (const path of paths) {
    const index = (read(path) ?? "").split("\n").findIndex((text) => definition.test(text));
    if (index >= 0) return [path, index + 1];
  }
  return paths.slice(0, 1);
}

const isNoted = (callable) => exporters.has(callable);

module.exports = { isNoted, linesLeft, linesSince, loadedModules, noteFunctions, placeOf };
