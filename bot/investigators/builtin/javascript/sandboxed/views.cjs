// The ways in which a reporter may have looked at a value. `draft.py` writes each as code.
"use strict";

const { format } = require("node:util");

const MAX_LENGTH = 20_000;
const MAX_DEPTH = 30;

function quoted(text) {
  const unit = (half) => `\\u${half.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const unseen = /(?! )[\p{C}\p{Z}]/gu;
  return JSON.stringify(text).replace(unseen, (found) => found.split("").map(unit).join(""));
}

/** As `literals.py` writes it. Throws unless `value` is built of literals alone. */
function literal(value, depth = 0) {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Object(value) !== value && typeof value !== "symbol") return format(value);
  const prototype = Object.getPrototypeOf(value);
  const keys = Object.keys(value);
  if (depth < MAX_DEPTH && prototype === Array.prototype && keys.length === value.length) {
    return `[${value.map((item) => literal(item, depth + 1)).join(", ")}]`;
  }
  if (depth < MAX_DEPTH && prototype === Object.prototype) {
    const name = (key) => (/^[A-Za-z_$][\w$]*$/.test(key) ? key : quoted(key));
    const entries = keys.map((key) => `${name(key)}: ${literal(value[key], depth + 1)}`).sort();
    return entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}";
  }
  throw new TypeError("not a literal");
}

const VIEWS = {
  value: (value) => literal(value),
  printed: (value) => format(value),
  json: (value) => literal(JSON.parse(JSON.stringify(value))),
  text: (value) => String(value),
};

/** The usual view comes first. For a value that was printed, that is what was printed. */
function viewsOf(value, wasPrinted) {
  const first = wasPrinted ? [typeof value === "string" ? "text" : "printed"] : [];
  const views = {};
  for (const name of [...first, "value", ...(typeof value === "string" ? ["text"] : Object.keys(VIEWS))]) {
    try {
      const text = VIEWS[name](value);
      if (text.length <= MAX_LENGTH) views[name] = text;
    } catch {
      // Not every value can be looked at in every way.
    }
  }
  return views;
}

module.exports = { viewsOf };
