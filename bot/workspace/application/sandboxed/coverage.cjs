// Traces the scripts that a page ran back to the repository's files, by their content.
"use strict";

const { createHash } = require("node:crypto");
const { SourceMap } = require("node:module");
const { Script } = require("/verdict/javascript/lines.cjs");
const { mapUrl } = require("/verdict/javascript/sources.cjs");
const { plan } = require("./plan.cjs");

/** The file with this text. The plan lists them by the name that git gives their content. */
function trackedFile(text) {
  const header = `blob ${Buffer.byteLength(text)}\0`;
  return plan.files[createHash("sha1").update(header).update(text).digest("hex")];
}

/** For a map that quotes no sources: the one file whose path ends as this one does. */
function fileNamed(source) {
  const ending = source.replace(/^(\w+:\/\/[^/]*\/|\.*\/)+|\?.*/g, "");
  const found = Object.values(plan.files).filter((path) => `/${path}`.endsWith(`/${ending}`));
  return found.length === 1 ? found[0] : undefined;
}

async function mapOf(url, code) {
  try {
    return mapUrl(code) && (await (await fetch(new URL(mapUrl(code), url))).json());
  } catch {
    return null; // Builds often name a map that they don't serve.
  }
}

function throughMap(payload) {
  const quoted = payload.sourcesContent ?? [];
  const homes = (payload.sources ?? []).map((source, index) => [
    source,
    quoted[index] ? trackedFile(quoted[index]) : fileNamed(source),
  ]);
  const [paths, map] = [new Map(homes), new SourceMap(payload)];
  return (line, column) => {
    const entry = map.findEntry(line - 1, column);
    const path = entry.generatedLine === line - 1 && paths.get(entry.originalSource);
    return path ? [[path, entry.originalLine + 1]] : [];
  };
}

/** Path to line numbers. A script that is served as it is counts whole, and no import does. */
async function linesOfPage(counts) {
  const lines = {};
  for (const { url, source, functions } of counts) {
    if (!source || url.includes("/node_modules/")) continue;
    const own = trackedFile(source);
    const map = !own && (await mapOf(url, source));
    if (!own && !map) continue;
    const script = new Script(source, own ? (line) => [[own, line]] : throughMap(map));
    for (const [path, line] of script.places(script.mask(functions, Boolean(own)))) {
      (lines[path] ??= new Set()).add(line);
    }
  }
  return Object.fromEntries(Object.entries(lines).map(([path, found]) => [path, [...found]]));
}

module.exports = { linesOfPage, trackedFile };
