// Answers travel as the toolchain's test records, so an error is read just as a test's will be.
// Like all files in this folder, this runs on the project's Node (18 and up) and needs no package.
"use strict";

const job = require("./job.json");

const { emitAnswer } = require(`${job.helpers}/record.cjs`);
const { stringify } = JSON;
let count = 0;

/** `thrown` holds the error, if there was one: `undefined` can be thrown too. */
function answer(task, fields, thrown = []) {
  const outcome = thrown.length > 0 ? "failed" : "passed";
  emitAnswer(`answer ${process.pid} ${count++}`, stringify([task, fields]), outcome, thrown[0]);
}

module.exports = { answer };
