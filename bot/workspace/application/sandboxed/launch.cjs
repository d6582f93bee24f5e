// Starts the application, waits until it answers, and then runs a Node script beside it.
// Usage: launch.cjs [SCRIPT ARGUMENTS...]. Like all files in this folder, it needs no package.
"use strict";

const { spawn, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { takeKey } = require("/verdict/javascript/signing.cjs");
const { answerOf, listeningPorts, ticksUsed } = require("./probes.cjs");
const { APP_LOG, OUT, plan } = require("./plan.cjs");

const QUIET_TICKS = 5; // In a second, of the hundred that a busy core has.
const QUIET_SECONDS = { listening: 2, silent: 10 };
const SETTLING_SECONDS = 90; // Some applications never go quiet.
const FIRST_CHANCE_PORT = 32768;
const LOG_LINES = 60;

const log = fs.openSync(APP_LOG, "a");
const deadline = Date.now() + plan.seconds * 1000;
const children = [];
const key = takeKey(); // Before the application could. The reporter gets it through a pipe.

function giveUp(why) {
  const lines = fs.readFileSync(APP_LOG, "utf8").trimEnd().split("\n");
  fs.writeSync(1, `${lines.slice(-LOG_LINES).join("\n")}\nVerdict: the application ${why}.\n`);
  process.exit(125);
}

function options({ folder, env }, recording = {}) {
  const whole = { ...process.env, ...env };
  whole.PATH = `${folder}/node_modules/.bin:${whole.PATH}`;
  return { cwd: folder, env: { ...whole, ...recording }, stdio: ["ignore", log, log] };
}

function start(program) {
  for (const line of program.seed) {
    fs.writeSync(log, `$ ${line}\n`);
    if (spawnSync("sh", ["-ec", line], options(program)).status !== 0) giveUp("was not seeded");
  }
  fs.writeSync(log, `$ ${program.start}\n`);
  const flags = program.env.NODE_OPTIONS ?? process.env.NODE_OPTIONS ?? "";
  const recording = {
    NODE_OPTIONS: `--require=${__dirname}/server.cjs ${flags}`,
    VERDICT_SERVER: "1",
  };
  const child = spawn("sh", ["-c", program.start], options(program, plan.records ? recording : {}));
  children.push(child);
  return child;
}

async function until(child, isDone, pause) {
  while (!(await isDone())) {
    if (child.exitCode || child.signalCode) giveUp("ended as it started");
    if (Date.now() > deadline) giveUp("did not answer in time");
    await sleep(pause);
  }
}

/** Playwright too takes a refusal for a sign of life, and a missing page for none. */
async function isReady({ url, ports, is_found }) {
  const open = listeningPorts();
  if (!ports.every((port) => open.includes(port))) return false;
  const status = (await answerOf(url))?.status ?? 500;
  return status < (is_found ? 500 : 404);
}

/** Waits until the programs have stopped working, and gives the ports that they opened. */
async function settle(child, before) {
  let [quiet, settling, ticks] = [0, 0, ticksUsed()];
  const opened = () => listeningPorts().filter((port) => !before.includes(port));
  await until(
    child,
    () => {
      const [now, listens] = [ticksUsed(), opened().length > 0];
      [quiet, ticks] = [Math.abs(now - ticks) <= QUIET_TICKS ? quiet + 1 : 0, now];
      settling += listens;
      return quiet > QUIET_SECONDS[listens ? "listening" : "silent"] || settling > SETTLING_SECONDS;
    },
    1000,
  );
  return opened();
}

/** The address with the best claim to be the application's, and its other lasting ports. */
async function discover(program, child, before) {
  const ports = await settle(child, before);
  const lasting = ports.filter((port) => port < FIRST_CHANCE_PORT);
  if (program.url) {
    if (!(await isReady(program))) giveUp(`did not answer at ${program.url}`);
    return { url: program.url, ports: lasting };
  }
  const answers = await Promise.all(lasting.map((port) => answerOf(`http://localhost:${port}`)));
  const usable = answers.filter((answer) => answer && answer.status < 500);
  const [best] = usable.sort((a, b) => b.isPage - a.isPage || b.size - a.size);
  const [other] = answers.filter(Boolean);
  if (!best) giveUp(other ? `answered with status ${other.status}` : "opened no port for HTTP");
  return { url: best.url, ports: lasting };
}

/** A download of Playwright is not where a test's `import` looks for it. */
function linkPlaywright({ from, into }) {
  const scoped = `${into}/node_modules/@playwright/test`;
  fs.mkdirSync(scoped, { recursive: true });
  const exports = { import: "./index.mjs", default: "./index.js" };
  fs.writeFileSync(`${scoped}/package.json`, JSON.stringify({ exports }));
  fs.writeFileSync(`${scoped}/index.js`, `module.exports = require("${from}/test.js");`);
  fs.writeFileSync(`${scoped}/index.mjs`, `export * from "${from}/test.mjs";`);
}

async function main() {
  for (const program of plan.programs) {
    const before = listeningPorts();
    const child = start(program);
    if (program.ports.length > 0) await until(child, () => isReady(program), 100);
    else {
      const found = await discover(program, child, before);
      fs.writeFileSync(`${OUT}/address.json`, JSON.stringify(found));
    }
  }
  if (process.argv.length === 2) return 0;
  if (plan.link) linkPlaywright(plan.link);
  delete process.env.NO_COLOR; // Playwright forces colours, and Node would warn of the clash.
  const stdio = [key ? "pipe" : "inherit", "inherit", "inherit"];
  const script = spawn(process.execPath, process.argv.slice(2), { stdio });
  script.stdin?.on("error", () => {}).end(key);
  const status = await new Promise((resolve) => script.on("exit", resolve));
  // An application that ends by itself may be the very bug. One that was killed is not.
  const killed = (child) => child.signalCode === "SIGKILL" || child.exitCode === 137;
  if (children.some(killed)) giveUp("was killed during the run");
  return status ?? 1;
}

main().then((status) => process.exit(status));
