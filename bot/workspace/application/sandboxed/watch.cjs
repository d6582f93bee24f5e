// Watches each test from Playwright's worker: the code that it reaches, and how the page ends up.
"use strict";

const { appendFileSync, existsSync, readdirSync, writeFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { emit } = require("/verdict/javascript/record.cjs");
const { linesOfPage, trackedFile } = require("./coverage.cjs");
const { watchScripts } = require("./meddling.cjs");
const { APP_LOG, OUT, plan, withChromium } = require("./plan.cjs");
const { read } = require("./probes.cjs");

const SERVER_MILLISECONDS = 20_000;
const SCREENSHOT_MILLISECONDS = 15_000;

const pages = new Set();
let [testId, lastPage, logged, pageErrors, counts, documents] = ["", null, 0, [], [], []];

const report = (record) => appendFileSync(`${OUT}/scripts.jsonl`, `${record}\n`);

/** Replaces a method with `wrapper`, which is given the call that it stands in for. */
function around(owner, name, wrapper) {
  const own = owner[name].bind(owner);
  owner[name] = (...parameters) => wrapper(own, ...parameters);
}

async function takeCounts(page) {
  if (pages.delete(page)) counts.push(...(await page.coverage.stopJSCoverage().catch(() => [])));
}

function noteUnloaded(request) {
  const isCode = ["script", "stylesheet"].includes(request.resourceType());
  if (isCode) writeFileSync(`${OUT}/${testId}.unloaded`, request.url());
}

async function adopt(page) {
  for (const each of [page, page.mainFrame(), page.locator("html")]) watchScripts(each, report);
  page.on("pageerror", (error) => pageErrors.push(`[page] ${error.stack ?? error}`));
  page.on("console", (m) => m.type() === "error" && pageErrors.push(`[console] ${m.text()}`));
  page.on("requestfailed", (request) => {
    const isElsewhere = /NAME_NOT_RESOLVED|INTERNET_DISCONNECTED|UNREACHABLE/;
    if (isElsewhere.test(request.failure()?.errorText)) noteUnloaded(request);
  });
  page.on("response", (response) => {
    if (response.status() >= 400) noteUnloaded(response.request());
    if (response.request().isNavigationRequest()) documents.push(response.text().catch(() => ""));
  });
  around(page, "close", (close, options) => takeCounts(page).then(() => close(options)));
  lastPage ??= page; // A second page is seldom the one that shows the symptom.
  if (plan.records) await page.coverage.startJSCoverage({ resetOnNavigation: false });
  if (plan.records) pages.add(page);
  return page;
}

function adoptContext(context) {
  watchScripts(context, report); // A test can add a script or a route before it has a page.
  around(context, "newPage", (newPage) => newPage().then(adopt));
  around(context, "close", async (close, options) => {
    if (context.pages().includes(lastPage)) await takeScreenshot();
    await Promise.all(context.pages().map(takeCounts));
    return close(options);
  });
  return context;
}

function adoptBrowser(browser) {
  around(browser, "newContext", (newContext, options) => newContext(options).then(adoptContext));
  return browser;
}

async function takeScreenshot() {
  const [page, path] = [lastPage, `${OUT}/${testId}.png`];
  lastPage = null;
  if (!testId || !page || page.url() === "about:blank") return;
  const options = { path, scale: "css", caret: "initial", timeout: SCREENSHOT_MILLISECONDS };
  await page.screenshot(options).catch(() => {}); // A page that hangs has no picture.
}

/** Tells the application's processes which test runs from now on, and waits for each. */
async function announce(id) {
  writeFileSync(`${OUT}/current-test`, id);
  const isBehind = (pid) =>
    /^State:\s+[^Z]/m.test(read(`/proc/${pid}/status`)) && read(`${OUT}/servers/${pid}`) !== id;
  const servers = () => (existsSync(`${OUT}/servers`) ? readdirSync(`${OUT}/servers`) : []);
  const deadline = Date.now() + SERVER_MILLISECONDS;
  while (servers().some(isBehind) && Date.now() < deadline) await sleep(20);
}

async function begin(id) {
  [testId, logged, pageErrors, counts, documents] = [id, read(APP_LOG).length, [], [], []];
  emit({ id }); // With no result after it, this shows that the process ended in the test.
  await announce(id);
}

async function end() {
  await takeScreenshot();
  await Promise.all([...pages].map(takeCounts));
  await announce("");
  const lines = await linesOfPage(counts);
  for (const path of (await Promise.all(documents)).map(trackedFile)) if (path) lines[path] ??= [1];
  // A page whose scripts can't be traced to their sources may well have run the project's code.
  const isUnknown = counts.length > 0 && Object.keys(lines).length === 0;
  if (plan.records && plan.sees_server && !isUnknown) emit({ id: testId, lines });
  else if (Object.keys(lines).length > 0) emit({ id: testId, lines });
  writeFileSync(`${OUT}/${testId}.log`, [read(APP_LOG).slice(logged), ...pageErrors].join("\n"));
  testId = "";
}

function watch(test, chromium) {
  around(chromium, "launch", (launch, options) => launch(withChromium(options)).then(adoptBrowser));
  test.beforeEach(({}, info) => begin(info.testId));
  test.afterEach(end);
}

module.exports = { watch };
