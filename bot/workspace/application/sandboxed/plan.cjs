// What the host has asked of this run, and the places where the scripts here meet.
"use strict";

const { readFileSync } = require("node:fs");

const OUT = "/work/out";
const plan = JSON.parse(readFileSync(`${OUT}/plan.json`, "utf8"));

/** The project's own launch options, for the worker's Chromium. */
function withChromium(options = {}) {
  return {
    ...options,
    executablePath: plan.chromium,
    channel: undefined,
    headless: true,
    chromiumSandbox: false, // It needs user namespaces, which the sandbox around it refuses.
    ignoreDefaultArgs: ["--headless=old"], // Some releases of Playwright ask for what is gone.
    args: [...(options.args ?? []), "--headless=new", "--disable-gpu"],
  };
}

module.exports = { APP_LOG: `${OUT}/application.log`, OUT, plan, withChromium };
