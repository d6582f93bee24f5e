// Loaded before one of the project's programs, to tell what it did and which error ended it.
"use strict";

const { answer } = require("./answer.cjs");
const guard = require("./guard.cjs");

Error.stackTraceLimit = 100;
guard.install();
const watched = guard.watch({ reported: true, isProgram: true });
const thrown = [];
process.on("uncaughtExceptionMonitor", (error) => thrown.push(error));
process.on("exit", () => answer(Number(process.env.VERDICT_TASK), watched, thrown));
