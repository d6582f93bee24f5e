// Follows a position in running code back to the files that it was made from.
"use strict";

const { readFileSync } = require("node:fs");
const { SourceMap } = require("node:module");
const { dirname, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const mapsOnDisk = new Map();
let runnersMap = () => undefined;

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

function mapUrl(code) {
  return [...code.matchAll(/^\/\/[#@] sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
}

/** A function from a line and column to its origin. `home` is where the map's paths start. */
function parseMap(text, home) {
  let map;
  try {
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

function mapNamedIn(code, path) {
  const url = mapUrl(code);
  if (!url) return null;
  if (url.startsWith("data:")) return parseMap(`${Buffer.from(url.split(",")[1], "base64")}`, path);
  const home = resolve(dirname(path), url);
  return parseMap(read(home), home);
}

function mapOnDisk(path) {
  if (!mapsOnDisk.has(path)) mapsOnDisk.set(path, mapNamedIn(read(path) ?? "", path));
  return mapsOnDisk.get(path);
}

/** `[path, line]` of a position in a file on disk, then of each source behind it. */
function origins(url, line, column) {
  const places = [];
  let place = [toPath(url), line, column];
  while (place && !places.some(([path]) => path === place[0])) {
    places.push(place.slice(0, 2));
    place = isProject(place[0]) && mapOnDisk(place[0])?.(place[1], place[2]);
  }
  return places;
}

/** For a runner that keeps maps apart from the code: `find` gives the text of a file's map. */
function useRunnersMaps(find) {
  runnersMap = find;
}

/** Like `origins`, for a word of the code that a runner made of the file at `path` and ran. */
function originsInScript(code, path) {
  const onDisk = read(path) ?? "";
  const addsMap = mapUrl(code) !== mapUrl(onDisk);
  const map = parseMap(runnersMap(path), path) ?? (addsMap && mapNamedIn(code, path));
  if (map) {
    return (line, column) => {
      const place = map(line, column);
      return place ? origins(...place) : [];
    };
  }
  // The lines should be the file's own, unless a transform has moved them and left no map.
  const lines = onDisk.split("\n");
  return (line, column, word) =>
    lines[line - 1]?.includes(word) ? origins(path, line, column) : [];
}

module.exports = { isProject, mapUrl, origins, originsInScript, read, toPath, useRunnersMaps };
