// Notices when a step evaluates text, starts a process or leaves the process, under any name.
// It is there to keep such steps out of the test. The sandbox is what contains them.
"use strict";

const childProcess = require("node:child_process");
const dgram = require("node:dgram");
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const vm = require("node:vm");
const workers = require("node:worker_threads");
const job = require("./job.json");

const EVALUATES = "evaluates text as code";
const LAUNCHES = "starts a process";
const WRITERS = /^(append|copy|write)File|^(cp|chmod|link|mkdir|rename|rm|rmdir|symlink|truncate|unlink)(Sync)?$|^createWriteStream$/;
// What runs while a module is being loaded has not seen the report's input.
const LOADER = /node:internal\/modules|node_modules\/(jest-runtime|vite-node|vite|vitest)\//;
// How libraries find the global object, or test whether they may evaluate text.
const IDLE_CODE = /^(return this;?)?$/;

const original = { Function, eval, runInNewContext: vm.runInNewContext };
const forbidden = new Set([globalThis, process, Reflect, Module, childProcess, vm, workers, fs, net]);
let current = null;

/** The frames between the guarded function and the plan, innermost first. */
function callers() {
  const frames = String(new Error().stack).split("\n").slice(1);
  const end = frames.findIndex((frame) => frame.includes(job.planFile));
  return frames.slice(0, end < 0 ? undefined : end).filter((frame) => !frame.includes(__dirname));
}

function refuse(reason) {
  current.watched.refused ??= reason;
  throw new Error(`Stopped, since ${reason}.`);
}

function hazard(deed, frames) {
  // With none of a library's own code in between, the plan has got hold of the thing itself.
  const isDirect = frames.every((frame) => /\bnode:|<anonymous>\)$/.test(frame));
  if (isDirect || !current.reported) refuse(`it ${deed}`);
  current.watched.hazard ??= deed;
}

function guarded(target, react) {
  function notice(args) {
    if (!current) return;
    const frames = callers();
    if (current.isProgram || !frames.some((frame) => LOADER.test(frame))) react(frames, args);
  }
  const proxy = new Proxy(target, {
    apply: (_, self, args) => (notice(args), Reflect.apply(target, self, args)),
    construct: (_, args, made) => (notice(args), Reflect.construct(target, args, made)),
  });
  forbidden.add(target).add(proxy);
  return proxy;
}

function guard(owner, names, react) {
  for (const name of names.filter((key) => typeof owner[key] === "function")) {
    Object.defineProperty(owner, name, { value: guarded(owner[name], react) });
  }
}

/** Call this before the project is loaded, so that whatever it re-exports is guarded too. */
function install() {
  const evaluates = (frames, args) => {
    const isIdle = args.length === 1 && typeof args[0] === "string" && IDLE_CODE.test(args[0]);
    if (!isIdle) hazard(EVALUATES, frames);
  };
  const launches = (frames) => hazard(LAUNCHES, frames);
  const connects = () => refuse(job.network);
  const writes = () => current.isProgram || refuse("it changes files");
  guard(globalThis, ["eval", "Function"], evaluates);
  Function.prototype.constructor = Function;
  for (const sample of [async () => {}, function* () {}, async function* () {}]) {
    guard(Object.getPrototypeOf(sample), ["constructor"], evaluates);
  }
  guard(vm, Object.keys(vm).filter((name) => /^run|Script$|^compile/.test(name)), evaluates);
  guard(childProcess, Object.keys(childProcess).filter((name) => /^[a-z]/.test(name)), launches);
  guard(childProcess.ChildProcess.prototype, ["spawn"], launches);
  guard(workers, ["Worker"], launches);
  guard(net.Socket.prototype, ["connect"], connects);
  guard(net.Server.prototype, ["listen"], connects);
  guard(dgram, ["createSocket"], connects);
  guard(globalThis, ["fetch"], connects);
  for (const owner of [fs, fs.promises]) {
    guard(owner, Object.keys(owner).filter((name) => WRITERS.test(name)), writes);
  }
  if (globalThis.Bun) {
    forbidden.add(Bun);
    guard(Bun, ["$", "spawn", "spawnSync"], launches);
    guard(Bun, ["connect", "listen", "serve", "udpSocket"], connects);
    guard(Bun, ["write"], writes);
  }
  guard(process, ["exit"], (_frames, [code]) => {
    if (current.isProgram) return;
    if (code) refuse("it ends the process");
    current.watched.exits = true;
    throw new Error("The program ended.");
  });
  Module.syncBuiltinESMExports();
}

/** Watches until `rest` is called. What it sees goes into the object that it returns. */
function watch(options) {
  current = { ...options, watched: {} };
  return current.watched;
}

function rest() {
  current = null;
}

/** Whether a plan may not even name `value`. A `require` is known by its `cache`. */
function isForbidden(value) {
  return forbidden.has(value) || (typeof value === "function" && value.cache === Module._cache && "resolve" in value);
}

module.exports = { install, isForbidden, original, rest, watch };
