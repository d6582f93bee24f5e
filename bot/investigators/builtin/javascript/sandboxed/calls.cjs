// Notes the calls that a step makes, and describes those that go straight into the project.
"use strict";

const job = require("./job.json");

const { placeOf } = require(job.onBun ? "./reach-bun.cjs" : "./reach-node.cjs");
const MAX_CALLS = 10;

const made = new Map(); // The last call at each place in the step, in order.
let taken;

/** The plan's code calls these. None of them changes what it does. */
const hooks = {
  member(owner, key) {
    taken = owner?.[key];
    return owner;
  },
  taken: () => taken,
  made(callee, [name, sources], values) {
    const site = `${name}(${sources})`;
    made.delete(site);
    made.set(site, { callee, name, sources, kinds: values.map(kindsOf) });
    return values;
  },
};

function kindsOf(value) {
  if (value === null) return ["null"];
  const kinds = [];
  const first = Object(value) === value && Object.getPrototypeOf(value);
  for (let owner = first; owner; owner = Object.getPrototypeOf(owner)) {
    kinds.push(Object.getOwnPropertyDescriptor(owner, "constructor")?.value?.name);
  }
  return [...kinds.filter((name) => name && typeof name === "string"), typeof value];
}

/** As far as they are plain names. */
function parametersOf(callee) {
  const source = Function.prototype.toString.call(callee);
  const start = source.startsWith("class") ? /\bconstructor\s*\(([^()]*)/ : /^[^(){}=]*\(([^()]*)/;
  const list = (start.exec(source) ?? /^([\w$]+)\s*=>/.exec(source))?.[1] ?? "";
  const flat = list.replace(/\{[^{}]*\}|\[[^[\]]*\]/g, "{}");
  return flat.split(",").map((part) => /^\s*([\w$]+)/.exec(part)?.[1]);
}

/** The calls since this was last asked. */
function takeCalls() {
  const calls = [...made.values()].flatMap(({ callee, name, sources, kinds }) => {
    const [path, line] = (typeof callee === "function" && placeOf(callee)) || [];
    if (!path || path === job.testFile) return [];
    const names = parametersOf(callee);
    const given = kinds.map((own, at) => ({ parameter: names[at] ?? `${at}`, kinds: own, source: sources[at] }));
    return [{ name, path: path.replace(`${job.repository}/`, ""), line, arguments: given }];
  });
  made.clear();
  return calls.slice(-MAX_CALLS);
}

module.exports = { hooks, takeCalls };
