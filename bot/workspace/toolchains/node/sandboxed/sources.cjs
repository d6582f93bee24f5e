// Follows a position in running code back to the files that it was made from.
"use strict";

const { readFileSync } = require("node:fs");
const { SourceMap } = require("node:module");
const { dirname, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const MAX_STEPS = 4;
const mapsOnDisk = new Map();

function toPath(url) {
  return url.startsWith("file:///") ? fileURLToPath(url) : url.replace(/\?.*/, "");
}

function isProject(path) {
  return path.startsWith("/work/repo/") && !/\/(node_modules|\.yarn)\/|\/\.pnp\./.test(path);
}

function read(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return null;
  }
}

/** A function from a line and column of `code` to its origin, or null if it names no map. */
function mapOf(code, path) {
  const url = [...code.matchAll(/^\/\/[#@] sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
  if (!url) return null;
  const isInline = url.startsWith("data:");
  const home = isInline ? path : resolve(dirname(path), url);
  let map;
  try {
    const text = isInline ? Buffer.from(url.split(",")[1], "base64").toString() : read(home);
    map = new SourceMap(JSON.parse(text));
  } catch {
    return null; // Packages often name a map that they don't ship.
  }
  const root = toPath(map.payload.sourceRoot ?? "");
  return (line, column) => {
    const entry = map.findEntry(line - 1, column);
    if (entry.generatedLine !== line - 1 || !entry.originalSource) return null;
    const source = toPath(entry.originalSource).replace(/^webpack:\/\/[^/]*\//, "../");
    return [resolve(dirname(home), root, source), entry.originalLine + 1, entry.originalColumn];
  };
}

function mapOnDisk(path) {
  if (!mapsOnDisk.has(path)) mapsOnDisk.set(path, mapOf(read(path) ?? "", path));
  return mapsOnDisk.get(path);
}

/** `[path, line]` of a position in a file on disk, then of each source behind it. */
function origins(url, line, column) {
  const places = [];
  let place = [toPath(url), line, column];
  while (place && places.length < MAX_STEPS) {
    places.push(place.slice(0, 2));
    place = isProject(place[0]) && mapOnDisk(place[0])?.(place[1], place[2]);
  }
  return places;
}

/** Like `origins`, for the code that a runner made of the file at `path` and ran. */
function originsInScript(code, path) {
  const onDisk = read(path)?.replace(/^\uFEFF/, "");
  // At most a wrapper was added, or types were blanked out, so the lines are still the file's.
  const asIs = (line, column) => origins(path, line, column);
  const map = onDisk && code.includes(onDisk) && mapOnDisk(path) ? null : mapOf(code, path);
  if (!map) return asIs;
  return (line, column) => {
    const place = map(line, column);
    return place ? origins(...place) : [];
  };
}

module.exports = { isProject, origins, originsInScript, read, toPath };
