// Records the results of vitest, and has its workers load `vitest-worker.cjs` first.
"use strict";

const { close, emitLoadFailure, emitResult } = require("./record.cjs").claimResults();

const OUTCOMES = { pass: "passed", fail: "failed" };

function record(task, suiteError) {
  const [error] = task.result?.errors ?? [];
  if (task.tasks) {
    // A suite has an error of its own only if a hook failed or nothing could be collected.
    if (error && task.tasks.length === 0) emitLoadFailure(error);
    for (const inner of task.tasks) record(inner, suiteError ?? error);
  } else if (suiteError || Object.values(task.result?.hooks ?? {}).includes("run")) {
    // A hook that threw never leaves the state "run".
    emitResult(task.id, task.name, "error", suiteError ?? error);
  } else {
    emitResult(task.id, task.name, OUTCOMES[task.result?.state] ?? "skipped", error);
  }
}

module.exports = class Recorder {
  onInit(vitest) {
    this.vitest = vitest;
    // No option of the command line adds to a project's set-up files.
    for (const { config } of vitest.projects ?? [vitest]) {
      config.setupFiles.unshift(process.env.VERDICT_VITEST_SETUP);
    }
  }

  // vitest calls this one up to version 3, and the next one from version 3 on.
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    for (const file of this.vitest.state.getFiles()) record(file);
    close();
  }
};
