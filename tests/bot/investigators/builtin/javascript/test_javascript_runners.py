"""One pnpm workspace, whose packages each have a runner and a module system of their own."""

import json

import pytest

from bot.verify.observation import Absent, Shown

BODY = "(text{type}) {{\n  return text.split(',').slice(1);\n}}\n"
ALIAS = {"moduleNameMapper": {"^~$": "<rootDir>/package.json"}}  # So only Jest can load it.
PACKAGES = {
    "typed": ({"type": "module", "main": "src/index.ts"}, {"vitest": "^3"}),
    "jested": ({"main": "src/index.js"}, {"jest": "^29"}),
    "mapped": ({"main": "src/index.js", "jest": ALIAS}, {"jest": "^29"}),
    "brewed": ({"type": "module", "exports": "./src/index.js"}, {"mocha": "^10"}),
    "plain": ({"type": "module", "exports": "./src/index.js"}, {}),
}


def source(name):
    manifest, _ = PACKAGES[name]
    start = f"export function {name}" if "type" in manifest else f"exports.{name} = function "
    start = 'require("~");\n' * ("jest" in manifest) + start
    path = manifest.get("main", "src/index.js")
    return f"packages/{name}/{path}", start + BODY.format(type=": string" * path.endswith(".ts"))


@pytest.fixture(scope="module")
def bench(make_bench):
    files = {
        "package.json": json.dumps({"private": True, "packageManager": "pnpm@9.15.9"}),
        "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
    }
    for name, (manifest, tools) in PACKAGES.items():
        whole = {"name": f"@shop/{name}", "devDependencies": tools} | manifest
        files[f"packages/{name}/package.json"] = json.dumps(whole)
    return make_bench(files | dict(map(source, PACKAGES)))


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("typed", ['import { describe, expect, it } from "vitest";', 'from "../src/index";']),
        ("jested", ['const { jested } = require("../");', '.toEqual(["a", "b"]);']),
        ("mapped", ['.toEqual(["a", "b"]);']),
        ("brewed", ['import { brewed } from "../src/index.js";', "assert.deepStrictEqual("]),
        ("plain", ['import { describe, it } from "node:test";']),
    ],
)
def test_the_test_suits_the_package_that_exports_the_name(bench, investigate, seen, name, lines):
    body = f"`{name}('a,b')` returns `['b']` instead of `['a', 'b']`."
    [candidate] = investigate(bench, "The first item is lost", body).candidates
    assert candidate.path.startswith(f"packages/{name}/")
    assert [line for line in lines if line not in candidate.files[candidate.path]] == []
    assert isinstance(seen(bench, candidate), Shown)
    path, text = source(name)
    assert isinstance(seen(bench, candidate, {path: text.replace(".slice(1)", "")}), Absent)
