// Numbers and signs the recorder's lines, with a key that is gone before any test loads.
"use strict";

const { existsSync, readFileSync, unlinkSync, writeFileSync } = require("node:fs");

const KEY = "/verdict/signing/key";
const PASS_ON = "/verdict/signing/pass-on"; // A later runner of the same command needs the key too.

/** Empty if another process has it. */
function takeKey() {
  if (!existsSync(KEY)) return "";
  const key = readFileSync(KEY, "utf8");
  unlinkSync(KEY);
  if (existsSync(PASS_ON)) process.on("exit", () => writeFileSync(KEY, key));
  return key;
}

/** A function from a record's text to its line. */
function signer(key) {
  const [{ createHmac }, { pid }] = [require("node:crypto"), process];
  let count = 0;
  return (text) => {
    const numbered = `${pid} ${++count} ${text}`;
    return `${createHmac("sha256", key).update(numbered).digest("hex")} ${numbered}`;
  };
}

module.exports = { signer, takeKey };
