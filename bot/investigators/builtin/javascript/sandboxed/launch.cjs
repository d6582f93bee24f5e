// Gives each task a process of its own, for as long as the job's time lasts.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { dirname, join } = require("node:path");
const { answer } = require("./answer.cjs");
const job = require("./job.json");

const MAX_OUTPUT = 100_000;
// Bun tells which code has run only to a test, and only with coverage on.
const PROBE = job.onBun ? ["test", "--coverage", job.testFile] : [job.testFile];

function start(number, args, options) {
  const env = { ...process.env, VERDICT_TASK: number, VERDICT_TEST_FILE: job.testFile };
  return spawnSync(job.onBun ? "bun" : process.execPath, args, { env, killSignal: "SIGKILL", ...options });
}

function runCommand({ script, arguments: args, stdin, files }, number) {
  const cwd = fs.mkdtempSync(join(tmpdir(), "command-"));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(cwd, name)), { recursive: true });
    fs.writeFileSync(join(cwd, name), text);
  }
  const options = { cwd, input: stdin ?? "", encoding: "utf8", timeout: job.step_seconds * 1000 };
  const done = start(number, ["--require", join(__dirname, "program.cjs"), script, ...args], options);
  const changed = Object.keys(files)
    .filter((name) => fs.existsSync(join(cwd, name)))
    .map((name) => [name, fs.readFileSync(join(cwd, name), "utf8")])
    .filter(([name, text]) => text !== files[name]);
  answer(number, {
    exit_code: done.status ?? 1,
    stdout: done.stdout.slice(0, MAX_OUTPUT),
    stderr: done.stderr.slice(0, MAX_OUTPUT),
    files: Object.fromEntries(changed),
    timed_out: done.error?.code === "ETIMEDOUT",
  });
}

const deadline = Date.now() + job.seconds * 1000;
for (const [number, task] of job.tasks.entries()) {
  const left = Math.floor(deadline - Date.now());
  if (left <= 0) break;
  if (job.mode === "command") runCommand(task, number);
  else start(number, PROBE, { stdio: "ignore", timeout: left + job.step_seconds * 1500 });
}
