// Describes the installation as JSON: usage is `survey.cjs OUTPUT FOLDER...`.
"use strict";

const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");

const [output, ...folders] = process.argv.slice(2);

function manifest(folder) {
  return JSON.parse(readFileSync(`${folder}/package.json`, "utf8").trim());
}

function installedVersion(name, folder) {
  const find = createRequire(`${folder}/`);
  try {
    const places = process.versions.pnp
      ? [find("pnpapi").resolveToUnqualified(name, `${folder}/`)]
      : find.resolve.paths("any").map((modules) => `${modules}/${name}`);
    return manifest(places.find((place) => existsSync(`${place}/package.json`))).version;
  } catch {
    return undefined; // Not installed, as with an optional dependency for another system.
  }
}

function survey(folder) {
  const tables = ["dependencies", "devDependencies", "optionalDependencies", "peerDependenciesMeta"];
  const declared = manifest(folder);
  const names = tables.flatMap((table) => Object.keys(declared[table] ?? {}));
  return Object.fromEntries(names.map((name) => [name, installedVersion(name, folder)]));
}

const versions = Object.fromEntries(folders.map((folder) => [folder, survey(folder)]));
writeFileSync(output, JSON.stringify(versions));
