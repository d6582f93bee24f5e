// Turns a Playwright configuration into one that runs a single file, once, in Chromium.
"use strict";

const { writeFileSync } = require("node:fs");
const { basename, dirname } = require("node:path");
const { OUT, plan, withChromium } = require("./plan.cjs");

const TEST_MILLISECONDS = 90_000 * plan.patience;
// A slow machine must not pass for a missing element.
const WAIT_MILLISECONDS = 15_000 * plan.patience;

function mainProject(config) {
  const projects = config.projects ?? [];
  const helpers = projects.flatMap((each) => [...(each.dependencies ?? []), each.teardown]);
  const engine = ({ use }) => use?.browserName ?? use?.defaultBrowserType ?? "chromium";
  return projects.find((each) => engine(each) === "chromium" && !helpers.includes(each.name)) ?? {};
}

/** The projects that sign in or seed for this one, and those that do so for them. */
function helpersOf(main, projects = []) {
  const names = new Set(main.dependencies);
  for (const name of names) {
    for (const other of projects.find((each) => each.name === name)?.dependencies ?? []) {
      names.add(other);
    }
  }
  return projects.filter((each) => names.has(each.name));
}

module.exports = (config) => {
  const main = mainProject(config);
  const servers = [config.webServer ?? []].flat();
  const baseURL = main.use?.baseURL ?? config.use?.baseURL;
  writeFileSync(`${OUT}/playwright.json`, JSON.stringify({ servers, baseURL, project: main.name }));

  const use = (own) => ({
    ...own,
    baseURL: plan.url,
    actionTimeout: WAIT_MILLISECONDS,
    screenshot: "off",
    video: "off",
    trace: plan.traces ? { mode: "on", sources: false } : "off",
  });
  const only = { testDir: dirname(plan.entry), testMatch: basename(plan.entry), testIgnore: [] };
  return {
    ...config,
    webServer: undefined, // It is running already.
    reporter: [["list"], [`${__dirname}/reporter.cjs`]],
    outputDir: `${OUT}/playwright`,
    workers: 1,
    retries: 0,
    maxFailures: 0,
    timeout: Math.max(config.timeout ?? 0, TEST_MILLISECONDS),
    expect: { ...config.expect, timeout: Math.max(config.expect?.timeout ?? 0, WAIT_MILLISECONDS) },
    use: use(config.use),
    projects: [
      { ...main, ...only, name: main.name ?? "chromium", use: use(main.use) },
      ...helpersOf(main, config.projects).map((each) => ({
        ...each,
        use: forHelper(use({ launchOptions: config.use?.launchOptions, ...each.use })),
      })),
    ].map((each) => ({ ...each, teardown: undefined })),
  };
};

/** A helper's tests are not watched, so they get the worker's Chromium from `launchOptions`. */
function forHelper(use) {
  return { ...use, channel: undefined, launchOptions: withChromium(use.launchOptions) };
}
