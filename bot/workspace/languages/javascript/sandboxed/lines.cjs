// Turns V8's counts, which are ranges of characters in running code, into lines of files.
"use strict";

const { codeOf } = require("./engine.cjs");
const { originsInScript, toPath } = require("./sources.cjs");

// What Jest and vitest put before the function in which they wrap a module.
const WRAPPER = /^(\(\{"Object\.<anonymous>":|'use strict';(?=async \())/;
// The getter with which a compiler exports a name. Reading an export runs none of the project.
const EXPORT_GETTER =
  /^(?:get ?\(\)|function(?: get)? ?\(\)|\(\) ?=>)[\s{]*(?:try[\s{]*)?(?:return )?(?!this\b)([\w$.]+|\w+\[\w+\])[\s;}]*(?:catch[\s{}]*)?$/;
const COMMENT = /^\s*(\/\/|\/\*|\*( |\/|$))/;

class Script {
  /** `origins` gives `[path, line]` of each source behind a line, a column and the word there. */
  constructor(code, origins, path) {
    Object.assign(this, { code, origins, path });
  }

  isTopLevel({ functionName, ranges: [{ startOffset, endOffset }] }) {
    if (startOffset === 0 && !functionName) return endOffset >= this.code.length;
    return startOffset === WRAPPER.exec(this.code)?.[0].length;
  }

  isExportGetter({ functionName, ranges: [{ startOffset, endOffset }] }) {
    const name = EXPORT_GETTER.exec(this.code.slice(startOffset, endOffset))?.[1];
    return name !== undefined && ["", "get", name].includes(functionName);
  }

  /** One byte for each character of the code: 1 if it ran. */
  mask(functions, isProgram) {
    const ran = new Uint8Array(this.code.length);
    // V8 lists functions and ranges outermost first, so that an inner one overrides.
    for (const counted of functions) {
      const isImport = this.isTopLevel(counted) ? !isProgram : this.isExportGetter(counted);
      for (const { count, startOffset, endOffset } of counted.ranges) {
        ran.fill(count > 0 && !isImport ? 1 : 0, startOffset, endOffset);
      }
    }
    return ran;
  }

  /** `[path, line]` for each word that ran. Lines with nothing but brackets have none. */
  *places(ran) {
    let start = 0;
    for (const [index, text] of this.code.split("\n").entries()) {
      if (ran.subarray(start, start + text.length).includes(1) && !COMMENT.test(text)) {
        for (const word of text.matchAll(/[\w$]+/g)) {
          if (ran[start + word.index]) yield* this.origins(index + 1, word.index, word[0]);
        }
      }
      start += text.length + 1;
    }
  }
}

const known = new Map();

function scriptFor({ scriptId, url }) {
  if (!known.has(scriptId)) {
    const [code, path] = [codeOf(scriptId), toPath(url)];
    known.set(scriptId, new Script(code, originsInScript(code, path), path));
  }
  return known.get(scriptId);
}

/** Whether the top level of a module ran in these counts. */
function loadsModule(counts) {
  return counts.some((entry) =>
    entry.functions.some(
      (counted) => scriptFor(entry).isTopLevel(counted) && counted.ranges.some((r) => r.count),
    ),
  );
}

/** Path to line numbers. The top level of a module counts only if it is the `program`. */
function linesOf(counts, program) {
  const lines = {};
  for (const entry of counts) {
    const script = scriptFor(entry);
    const ran = script.mask(entry.functions, script.path === program);
    for (const [path, line] of script.places(ran)) (lines[path] ??= new Set()).add(line);
  }
  return Object.fromEntries(Object.entries(lines).map(([path, found]) => [path, [...found]]));
}

module.exports = { Script, linesOf, loadsModule };
