// Prints the name of each installed dependency that has an install script: `scripted.cjs FOLDER...`.
"use strict";

const { existsSync, readFileSync, readdirSync } = require("node:fs");

const names = new Set();

/** Links are passed over. They lead to a member of the workspace, or to a folder that is listed. */
function foldersIn(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}

function visit(folder) {
  for (const entry of foldersIn(folder)) {
    const path = `${folder}/${entry}`;
    // A scope holds packages, and so do the stores of pnpm and Bun.
    if (/^(@[^+]*|\.pnpm|\.bun)$/.test(entry)) visit(path);
    visit(`${path}/node_modules`);
    if (!existsSync(`${path}/package.json`)) continue;
    const { name, scripts } = JSON.parse(readFileSync(`${path}/package.json`, "utf8").trim());
    const hasScript = ["preinstall", "install", "postinstall"].some((key) => scripts?.[key]);
    if (name && (hasScript || existsSync(`${path}/binding.gyp`))) names.add(name);
  }
}

for (const folder of process.argv.slice(2)) visit(`${folder}/node_modules`);
console.log([...names].join("\n"));
