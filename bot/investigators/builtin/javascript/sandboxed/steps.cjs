// Runs a plan as a session is run: a step that fails does not stop the next.
"use strict";

const { format, types } = require("node:util");
const { hooks, takeCalls } = require("./calls.cjs");
const guard = require("./guard.cjs");
const job = require("./job.json");
const { viewsOf } = require("./views.cjs");

const { takeReached } = require(job.onBun ? "./reach-bun.cjs" : "./reach-node.cjs");
const TIMED_OUT = "ERR_SCRIPT_EXECUTION_TIMEOUT";

/** Makes functions that share the plan's variables. Their bodies were written from its nodes. */
function scopeFor(steps) {
  const names = [...new Set(steps.flatMap((step) => step.declares))];
  const variables = names.length > 0 ? `var ${names.join(", ")};` : "";
  const make = guard.original.Function("eval", "$calls", `${variables} return ($code) => eval($code);`);
  const compile = make(guard.original.eval, hooks);
  return (code) => compile(`"use strict"; (${code})\n//# sourceURL=${job.planFile}`);
}

async function withinTime(call) {
  const timeout = job.step_seconds * 1000;
  let timer;
  const late = new Promise((_, reject) => (timer = setTimeout(reject, timeout, { code: TIMED_OUT })));
  try {
    return await Promise.race([guard.original.runInNewContext("call()", { call }, { timeout }), late]);
  } finally {
    clearTimeout(timer);
  }
}

/** A name that would only be called once the bug is fixed has to be caught by its value. */
function namesForbidden(step, scope, imported) {
  return step.paths.some(([root, ...keys]) => {
    if (!step.uses.includes(root)) return false;
    let value = scope(`() => ${root}`)();
    for (const [depth, key] of keys.entries()) {
      if (guard.isForbidden(value) || Object(value) !== value) break;
      // Compilers re-export through getters. Any other getter may have effects.
      const isExport = depth === 0 && imported.has(root);
      value = isExport ? value[key] : Object.getOwnPropertyDescriptor(value, key)?.value;
    }
    return guard.isForbidden(value);
  });
}

/** The reporter's own matcher may well have overlooked prototypes and undefined properties. */
function isTooStrict(error) {
  if (error?.operator !== "deepStrictEqual") return false;
  const [actual, expected] = [error.actual, error.expected].map((value) => viewsOf(value));
  const isAlike = actual.json === expected.json && !/^(\{\}|null)$/.test(actual.json ?? "null");
  return isAlike && (!actual.value || /: undefined\b/.test(actual.value + expected.value));
}

/** The step's value or error, and what it printed, taken just as a written test takes it. */
async function attempt(step, scope) {
  const [log, write] = [console.log, process.stdout.write];
  let output = "";
  process.stdout.write = (text) => Boolean((output += text));
  console.log = (...values) => void (output += `${format(...values)}\n`);
  try {
    const [value] = (await withinTime(scope(`async () => { ${step.body} }`))) ?? [];
    return { value, output, thrown: [] };
  } catch (error) {
    return { output, thrown: [error] };
  } finally {
    [console.log, process.stdout.write] = [log, write];
  }
}

async function perform(step, scope) {
  takeReached();
  const watched = guard.watch({ reported: step.reported });
  try {
    const { value, output, thrown } = await attempt(step, scope);
    const [reached, calls] = [takeReached(), takeCalls()];
    const fields = { reached: reached || calls.length > 0, calls };
    if (thrown.length > 0 && !watched.exits) {
      if (isTooStrict(thrown[0])) watched.refused ??= "it fails only on prototypes or undefined values";
      fields.timed_out = thrown[0]?.code === TIMED_OUT;
      return [{ ...watched, ...fields }, watched.refused || fields.timed_out ? [] : thrown];
    }
    if (types.isPromise(value)) {
      value.catch(() => {});
      if (step.kind === "expression") return [{ refused: job.unawaited }];
    } else if (step.displayed) {
      const isPrinted = step.kind === "other" || (output && step.kind === "expression");
      fields.views = isPrinted ? { stdout: output.replace(/\n+$/, "") } : viewsOf(value, step.prints);
    }
    return [{ ...watched, ...fields }];
  } finally {
    guard.rest();
  }
}

/** `modules` maps each of the plan's modules to its exports. `tell` takes each step's outcome. */
async function runSteps(steps, modules, tell) {
  const scope = scopeFor(steps);
  const ready = new Set();
  const imported = new Set();

  async function outcomeOf(step) {
    const lacking = step.kind === "definition" ? undefined : step.uses.find((name) => !ready.has(name));
    if (lacking) return [{ refused: `it needs \`${lacking}\`, whose own statement did not run` }];
    if (!step.import) {
      const refused = "it names something that evaluates text or acts on the machine";
      return namesForbidden(step, scope, imported) ? [{ refused }] : perform(step, scope);
    }
    const { binds, module, path } = step.import;
    const value = path.reduce((owner, key) => owner[key], modules.get(module));
    scope(`($value) => ${binds} = $value`)(value);
    imported.add(binds);
    return [{}];
  }

  for (const step of steps) {
    const [fields, thrown = []] = await outcomeOf(step).catch(() => [{ refused: "it is not valid by itself" }]);
    tell(fields, thrown);
    if (fields.timed_out) return;
    const isDone = !fields.refused && thrown.length === 0;
    for (const name of step.declares) ready[isDone ? "add" : "delete"](name);
  }
}

module.exports = { runSteps };
