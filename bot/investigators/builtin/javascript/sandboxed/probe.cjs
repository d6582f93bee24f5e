// Does the job's tasks: one of them in a process that `launch.cjs` started, or all in a runner.
"use strict";

const { answer } = require("./answer.cjs");
const guard = require("./guard.cjs");
const job = require("./job.json");
const { runSteps } = require("./steps.cjs");

function shapeOf(value) {
  const keys = new Set();
  const roots = [null, Object.prototype, Function.prototype];
  for (let owner = Object(value); !roots.includes(owner); owner = Object.getPrototypeOf(owner)) {
    for (const key of Object.getOwnPropertyNames(owner)) keys.add(key);
  }
  const isFunction = (key) => {
    try {
      return typeof value[key] === "function";
    } catch {
      return false; // Such as `arguments`, or a getter for something that was removed.
    }
  };
  const listed = [...keys];
  return { keys: listed, functions: listed.filter(isFunction), is_callable: typeof value === "function" };
}

async function perform(number, loaders) {
  const { modules, steps } = job.tasks[number];
  const loaded = new Map();
  try {
    for (const module of modules) loaded.set(module, await loaders[module]());
  } catch {
    return; // No answer says as much.
  }
  if (steps) return runSteps(steps, loaded, (fields, thrown) => answer(number, fields, thrown));
  const [whole] = loaded.values();
  answer(number, { whole: shapeOf(whole), default: whole.default ? shapeOf(whole.default) : null });
}

function forgetRequired() {
  const { isProject } = require(`${job.helpers}/sources.cjs`);
  for (const path of Object.keys(require.cache).filter(isProject)) delete require.cache[path];
}

/** `loaders` has a function for each module. `forget` makes a runner load them anew. */
async function run(loaders, forget = forgetRequired) {
  Error.stackTraceLimit = 100;
  Object.assign(process.env, job.environment);
  guard.install();
  if (job.mode === "steps" && !job.onBun) require("./reach-node.cjs").startCounting();
  if (process.env.VERDICT_TASK) {
    for (const event of ["uncaughtException", "unhandledRejection"]) process.on(event, () => {});
    await perform(Number(process.env.VERDICT_TASK), loaders);
    process.exit(); // A plan may have left timers behind.
  }
  const deadline = Date.now() + job.seconds * 1000;
  for (let number = 0; number < job.tasks.length && Date.now() < deadline; number++) {
    forget();
    await perform(number, loaders);
  }
}

module.exports = { run };
