"""A workspace in a folder, whose packages each have a runner and a module system of their own."""

import pytest

from bot.verify.observation import Absent, Shown
from tests.support.javascript import BUN, manifest

BODY = "(text{type}) {{\n  return text.split(',').slice(1);\n}}\n"
ALIAS = {"moduleNameMapper": {"^~$": "<rootDir>/package.json"}}  # So only Jest can load it.
ON_BUN = """\
export function initial(name: string) {
  return name.at(0).toUpperCase();
}
export const launch = Bun.spawnSync;
"""
NODE_TEST = {"test": "node --test"}
PACKAGES = {
    "typed": ({"type": "module", "main": "src/index.ts"}, {"vitest": "3.2.7", "vite": "6.4.6"}),
    "jested": ({"main": "src/index.js"}, {"jest": "29.7.0"}),
    "mapped": ({"main": "src/index.js", "jest": ALIAS}, {"jest": "29.7.0"}),
    "brewed": ({"type": "module", "exports": "./src/index.js"}, {"mocha": "10.8.2"}),
    "plain": ({"type": "module", "exports": "./src/index.js", "scripts": NODE_TEST}, {}),
    "baked": ({"type": "module", "main": "src/index.ts", "scripts": {"test": "bun test"}}, {}),
}


def source(name):
    fields, _ = PACKAGES[name]
    start = f"export function {name}" if "type" in fields else f"exports.{name} = function "
    start = 'require("~");\n' * ("jest" in fields) + start
    path = fields.get("main", "src/index.js")
    return f"web/packages/{name}/{path}", start + BODY.format(
        type=": string" * path.endswith(".ts")
    )


@pytest.fixture(scope="module")
def bench(make_bench):
    files = {"web/package.json": manifest(packageManager=BUN, workspaces=["packages/*"])}
    for name, (fields, tools) in PACKAGES.items():
        whole = {"name": f"@shop/{name}", "devDependencies": tools} | fields
        files[f"web/packages/{name}/package.json"] = manifest(**whole)
    files["web/packages/baked/src/index.ts"] = source("baked")[1] + ON_BUN
    return make_bench(dict(map(source, PACKAGES)) | files)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("typed", ['import { describe, expect, it } from "vitest";', 'from "../src/index";']),
        ("jested", ['const { jested } = require("../");', '.toEqual(["a", "b"]);']),
        ("mapped", ['.toEqual(["a", "b"]);']),
        ("brewed", ['import { brewed } from "../src/index.js";', "assert.deepStrictEqual("]),
        ("plain", ['import { describe, it } from "node:test";']),
        ("baked", ['import { describe, expect, it } from "bun:test";', 'from "../src/index";']),
    ],
)
def test_the_test_suits_the_package_that_exports_the_name(bench, investigate, seen, name, lines):
    body = f"`{name}('a,b')` returns `['b']` instead of `['a', 'b']`."
    [candidate] = investigate(bench, "The first item is lost", body).candidates
    assert candidate.path.startswith(f"web/packages/{name}/")
    assert [line for line in lines if line not in candidate.files[candidate.path]] == []
    assert isinstance(seen(bench, candidate), Shown)
    path, text = source(name)
    assert isinstance(seen(bench, candidate, {path: text.replace(".slice(1)", "")}), Absent)


def test_a_crash_on_bun_is_traced_to_its_call_and_set_up_starts_no_process(
    bench, investigate, seen
):
    error = "TypeError: undefined is not an object (evaluating 'name.at(0).toUpperCase')"
    [candidate] = investigate(bench, "Crash", f"```js\ninitial('')\n```\n{error}").candidates
    [call] = candidate.checks[0].calls
    assert (call.path, call.line) == ("web/packages/baked/src/index.ts", 4)
    assert isinstance(seen(bench, candidate), Shown)

    code = "const extra = launch(['true'])\ninitial('', extra)"
    found = investigate(bench, "Crash", f"```js\n{code}\n```\n{error}")
    assert not found.candidates
    assert any("left out" in note for note in found.tried)
