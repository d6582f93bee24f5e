// Notices which of the project's functions a test replaces, with a mock or with its own code.
"use strict";

const { isProxy } = require("node:util").types;
const { isProject } = require("./sources.cjs");

const TEST_FILE = process.env.VERDICT_TEST_FILE;
const MAX_DEPTH = 3; // Enough for a method on the prototype of an exported class.
const MAX_MEMBERS = 5000;

let spiedOn = [];

/** Notes the target of each call such as `api.spyOn(object, "name")`, even one undone later. */
function watchSpies(api, method) {
  const spyOn = api[method];
  api[method] = function (object, name, ...rest) {
    const original = peek(() => object[name]);
    if (typeof original === "function") spiedOn.push([original, String(name)]);
    return spyOn.call(this, object, name, ...rest);
  };
}

function peek(look) {
  try {
    return look();
  } catch {
    return undefined; // Getters and proxies throw anything at all.
  }
}

/** A compiled ES module exports through getters, which are the only ones safe to run. */
function withPlainExports(value) {
  return value.__esModule || value[Symbol.toStringTag] === "Module" ? { ...value } : value;
}

/** `[name, function]` for what can be reached from a module's exports. */
function* functionsIn(value, seen, depth = 1) {
  if (Object(value) !== value || seen.has(value) || seen.size > MAX_MEMBERS) return;
  seen.add(value);
  const members = peek(() => Object.getOwnPropertyDescriptors(withPlainExports(value))) ?? {};
  for (const [name, { value: member }] of Object.entries(members)) {
    if (typeof member === "function" && name !== "constructor") yield [name, member];
    // Deeper than this, a function of the test is a callback that the project was given.
    const isDefinition = name === "prototype" || name === "default" || typeof member === "function";
    if (isDefinition && depth < MAX_DEPTH) yield* functionsIn(member, seen, depth + 1);
  }
}

function isMock(callable) {
  return peek(
    () => callable._isMockFunction || callable.isSinonProxy || (isProxy(callable) && callable.mock),
  );
}

/**
 * `[path, name]` of what was spied on since the last call, and of what is replaced right now.
 * `home` gives the project's file that defines a function, and `isTests` says if the test does.
 */
function take(home, isTests, modules) {
  const found = spiedOn.map(([original, name]) => [home(original), name]).filter(([path]) => path);
  spiedOn = [];
  const seen = new Set();
  for (const [path, exported] of modules) {
    if (!isProject(path) || path === TEST_FILE) continue;
    for (const [name, callable] of functionsIn(exported, seen)) {
      if (isMock(callable) || isTests(callable)) found.push([path, name]);
    }
  }
  return found;
}

module.exports = { functionsIn, peek, take, watchSpies };
