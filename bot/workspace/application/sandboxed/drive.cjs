// Keeps a page of the application open, and takes the steps that the host sends, in numbered files.
"use strict";

const { spawnSync } = require("node:child_process");
const { existsSync, renameSync, writeFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { stripVTControlCharacters: plain } = require("node:util");
const { APP_LOG, plan, withChromium } = require("./plan.cjs");
const { read } = require("./probes.cjs");
const { chromium } = require(plan.playwright);

const SHARED = "/verdict/shared";
const AsyncFunction = (async () => {}).constructor;

const ACTIONS = {
  open: (page, { target }) => page.goto(target || "/").then((r) => `status ${r?.status()}`),
  click: (page, { target }) => page.locator(target).click(),
  hover: (page, { target }) => page.locator(target).hover(),
  type: (page, { target, value }) => page.locator(target).fill(value),
  select: (page, { target, value }) => page.locator(target).selectOption(value),
  press: (page, { target, value }) => (target ? page.locator(target) : page.keyboard).press(value),
  wait: (page, { target }) => page.locator(target).first().waitFor({ timeout: 30_000 }),
  color_scheme: (page, { value }) => page.emulateMedia({ colorScheme: value }),
  viewport: (page, { value }) => {
    const [width, height] = value.match(/\d+/g).map(Number);
    return page.setViewportSize({ width, height });
  },
  read: async (page, { target, value }) => {
    if (!value) return page.locator(target).first().ariaSnapshot();
    return JSON.stringify(await page.evaluate(value));
  },
  shell: (_page, { value }) => {
    const done = spawnSync("sh", ["-c", `exec 2>&1\n${value}`], { timeout: 60_000 });
    return `exit ${done.status}\n${done.stdout}`;
  },
  sign_in: (page) => new AsyncFunction("page", plan.sign_in)(page),
};

let [events, pending, logged] = [[], 0, 0];

function listen(page) {
  page.on("pageerror", (error) => events.push(`uncaught: ${error.stack ?? error}`));
  page.on("console", (m) => m.type() !== "debug" && events.push(`${m.type()}: ${m.text()}`));
  page.on("request", () => (pending += 1));
  page.on("requestfinished", () => (pending -= 1));
  page.on("requestfailed", (request) => {
    pending -= 1;
    events.push(`${request.method()} ${request.url()} failed: ${request.failure()?.errorText}`);
  });
  page.on("response", (response) => {
    const line = `${response.request().method()} ${response.url()} gave ${response.status()}`;
    if (response.status() >= 400) events.push(line);
  });
}

/** Waits for a spell with no request, though not for one that is held open. */
async function settle(milliseconds) {
  const deadline = Date.now() + milliseconds;
  for (let calm = 0; calm < 5 && Date.now() < deadline; await sleep(100)) {
    calm = pending > 0 ? 0 : calm + 1;
  }
}

async function take(page, { steps, screenshot }, number) {
  const results = [];
  for (const step of steps) {
    try {
      const result = await ACTIONS[step.action](page, step);
      results.push({ text: typeof result === "string" ? result : "" });
      if (step.action !== "read") await settle(step.action === "open" ? 15_000 : 3000);
    } catch (error) {
      results.push({ text: plain(error.message), failed: true });
      break;
    }
  }
  const tree = await page.locator("body").ariaSnapshot().catch(String);
  if (screenshot) await page.screenshot({ path: `${SHARED}/${number}.png` }).catch(() => {});
  const log = read(APP_LOG);
  const view = { results, url: page.url(), tree, events, log: plain(log.slice(logged)) };
  [events, logged] = [[], log.length];
  return view;
}

async function main() {
  const browser = await chromium.launch(withChromium());
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await (await browser.newContext({ baseURL: plan.url, permissions })).newPage();
  page.setDefaultTimeout(10_000 * plan.patience);
  page.setDefaultNavigationTimeout(90_000 * plan.patience);
  listen(page);
  logged = read(APP_LOG).length;
  for (let number = 1; ; number += 1) {
    while (!existsSync(`${SHARED}/${number}.sent`)) {
      if (existsSync(`${SHARED}/end`)) process.exit(0);
      await sleep(50);
    }
    const view = await take(page, JSON.parse(read(`${SHARED}/${number}.request`)), number);
    writeFileSync(`${SHARED}/draft`, JSON.stringify(view));
    renameSync(`${SHARED}/draft`, `${SHARED}/${number}.reply`);
  }
}

main();
