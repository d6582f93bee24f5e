// Whether a step reached the project's code, and where a function is defined, as far as Bun tells.
"use strict";

const job = require("./job.json");

const engine = require(`${job.helpers}/bun-engine.cjs`);
let left = new Map();

/** Whether any line of the project has run for the first time since this was last asked. */
function takeReached() {
  const ran = engine.linesSince(left);
  left = engine.linesLeft();
  engine.noteFunctions();
  return Object.keys(ran).length > 0;
}

module.exports = { placeOf: engine.placeOf, takeReached };
