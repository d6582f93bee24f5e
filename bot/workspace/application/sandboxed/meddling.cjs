// Records each way in which a test reaches into the page, other than as a user could.
"use strict";

const { plan } = require("./plan.cjs");

// These take a script, as their first argument or after a selector.
const RUN_SCRIPTS = ["evaluate", "evaluateAll", "evaluateHandle", "waitForFunction"];
const AFTER_SELECTOR = ["$eval", "$$eval"];
const REPLACE = ["setContent", "addScriptTag", "addStyleTag", "routeFromHAR", "routeWebSocket"];
const OTHERS = ["addInitScript", "newCDPSession", "goto", "fulfill", "continue", "fallback"];
const PARTS_OF_A_PAGE = ["stylesheet", "script", "font"];
const GIVE_HANDLES = ["$", "$$", "waitForSelector", "evaluateHandle", "waitForFunction"];
const ON_THIS_MACHINE = /^\w+:\/\/(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/]/;

const patched = new WeakSet();
const wrappers = new WeakMap(); // Of the handlers of routes, which `unroute` knows by identity.

/** Playwright calls its own methods too, and the project's own helpers are trusted. */
function isCalledByTest() {
  const frames = new Error().stack.split("\n").filter((line) => /^\s+at /.test(line));
  const caller = frames.find((line) => !line.includes(__dirname)) ?? "";
  const isTrusted = /\/playwright-core\/|\/work\/repo\//.test(caller);
  return !isTrusted || plan.untrusted.some((path) => caller.includes(path));
}

function describe(owner, method, [first, second]) {
  if (RUN_SCRIPTS.includes(method)) return { script: String(first) };
  if (AFTER_SELECTOR.includes(method)) return { script: String(second) };
  if (method === "addInitScript" && !first?.path) return { script: String(first?.content ?? first) };
  if (method === "goto") return /^\s*(data|file|javascript|blob):/i.test(first) ? {} : null;
  if (method === "continue" || method === "fallback") return first?.url ? {} : null;
  if (method === "fulfill") {
    const url = owner.request().url();
    return ON_THIS_MACHINE.test(url) || owner.request().isNavigationRequest() ? {} : null;
  }
  // A user's connection can fail, but any page looks broken without its own styles or scripts.
  if (method === "abort") {
    const request = owner.request();
    const isPart = PARTS_OF_A_PAGE.includes(request.resourceType());
    return isPart && ON_THIS_MACHINE.test(request.url()) ? {} : null;
  }
  return {};
}

/** Playwright exports no classes, so each is reached through the first of its objects. */
function watchScripts(object, report) {
  for (let type = object; (type = Object.getPrototypeOf(type)) !== Object.prototype; ) {
    if (patched.has(type)) return;
    patched.add(type);
    for (const method of [...RUN_SCRIPTS, ...AFTER_SELECTOR, ...REPLACE, ...OTHERS, "abort"]) {
      const own = Object.hasOwn(type, method) && type[method];
      if (!own) continue;
      type[method] = function (...parameters) {
        const found = isCalledByTest() && describe(this, method, parameters);
        if (found) report(JSON.stringify({ method, ...found }));
        return own.apply(this, parameters);
      };
    }
    patchResults(type, report);
  }
}

/** Handles and routes are only met as a result, or as the argument of a handler. */
function patchResults(type, report) {
  const met = (found) => {
    for (const each of [found].flat()) if (each) watchScripts(each, report);
    return found;
  };
  for (const method of GIVE_HANDLES) {
    const own = Object.hasOwn(type, method) && type[method];
    if (!own) continue;
    type[method] = function (...parameters) {
      return own.apply(this, parameters).then(met);
    };
  }
  const route = Object.hasOwn(type, "route") && type.route;
  if (!route) return;
  const { unroute } = type;
  type.route = function (url, handler, options) {
    const wrapper = wrappers.get(handler) ?? ((found, request) => handler(met(found), request));
    wrappers.set(handler, wrapper);
    return route.call(this, url, wrapper, options);
  };
  type.unroute = function (url, handler) {
    return unroute.call(this, url, wrappers.get(handler) ?? handler);
  };
}

module.exports = { watchScripts };
