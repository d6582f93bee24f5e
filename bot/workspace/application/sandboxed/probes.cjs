// What can be seen of the sandbox's programs from outside them.
"use strict";

const { readdirSync, readFileSync } = require("node:fs");

const LISTENING = "0A";
const ANSWER_MILLISECONDS = 60_000; // A development server compiles a page when it is asked for.

function read(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return ""; // The process has ended, or the machine has no IPv6.
  }
}

/** In the order in which they were opened. */
function listeningPorts() {
  const rows = (read("/proc/net/tcp") + read("/proc/net/tcp6"))
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[3] === LISTENING)
    .sort((a, b) => a[9] - b[9]);
  return [...new Set(rows.map((row) => parseInt(row[1].split(":")[1], 16)))];
}

/** The processor time of all the other processes, in hundredths of a second. */
function ticksUsed() {
  const others = readdirSync("/proc").filter((name) => /^\d+$/.test(name) && +name !== process.pid);
  const fields = (pid) => read(`/proc/${pid}/stat`).split(") ").at(-1).split(" ").slice(11, 15);
  return others.flatMap(fields).reduce((sum, ticks) => sum + Number(ticks), 0);
}

async function answerOf(url) {
  try {
    const response = await fetch(url, {
      headers: { accept: "text/html,*/*" },
      redirect: "manual",
      signal: AbortSignal.timeout(ANSWER_MILLISECONDS),
    });
    const isPage = response.ok && /html/.test(response.headers.get("content-type"));
    return { url, status: response.status, isPage, size: (await response.text()).length };
  } catch {
    return null;
  }
}

module.exports = { answerOf, listeningPorts, read, ticksUsed };
