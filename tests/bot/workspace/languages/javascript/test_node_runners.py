"""One suite, with the same expectations, under each runner."""

import json
import textwrap
from dataclasses import replace

import pytest

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import WARM
from bot.workspace.languages.commands import FORGED
from bot.workspace.languages.detection import detect
from bot.workspace.languages.forgery import UNFINISHED
from bot.workspace.languages.javascript import context_of
from bot.workspace.languages.protocol import TestRequest
from tests.support.javascript import BUN

SOURCE = """
    class ShapeError extends Error {}
    function table() {
      return { unit: 1 };
    }
    const TABLE = table();
    function area(side) {
      if (side < 0) {
        throw new ShapeError("negative side");
      }
      // A comment is no line.
      return side * side * TABLE.unit;
    }
    class Square {
      corners() {
        return 4;
      }
    }
    async function later() {
      await null;
      return 7;
    }
"""
LAZY = """
    function prepare() {
      return 1;
    }
    const ready = prepare();
"""
PROGRAM = """
    const { area } = require("./area.cjs");
    console.log(area(Number(process.argv[2])));
"""
SUITE = """
    describe("shapes", () => {
      it("passes (a+b)", () => { assert.equal(shapes.area(2), 4); });
      it("throws", () => { shapes.area(-1); });
      it("asserts", () => { EXPECT_FIVE; });
      it("waits", async () => { assert.equal(await shapes.later(), 7); });
      it("only imports", async () => { assert.ok(shapes.area && (LOAD_LAZY).ready); });
      it("starts a program", () => {
        assert.equal(`${execFileSync(process.execPath, ["src/program.cjs", "3"])}`, "9\\n");
      });
      it("replaces", () => {
        const { corners } = shapes.Square.prototype;
        shapes.Square.prototype.corners = () => 5;
        restore = () => { shapes.Square.prototype.corners = corners; };
      });
      it.skip("skips", () => {});
      let restore;
      beforeEach(() => { shapes.area(1); });
      afterEach(() => { restore?.(); });
    });
    describe("broken set-up", () => {
      beforeEach(() => { throw new RangeError("no database"); });
      it("never starts", () => {});
    });
    describe("broken start", () => {
      BEFORE_ALL(() => { throw new RangeError("no server"); });
      it("never starts either", () => {});
    });
    describe("broken tear-down", () => {
      afterEach(() => { throw new RangeError("still open"); });
      it("ends badly", () => {});
    });
"""
REQUIRES = """\
const assert = require("assert");
const { execFileSync } = require("child_process");
const shapes = require("../src/shapes.js");
"""
IMPORTS = """\
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import * as shapes from "../src/shapes.js";
"""
NAMES = "describe, it, beforeEach, afterEach"
HEADERS = {
    "node": f'const {{ {NAMES}, before }} = require("node:test");\n{REQUIRES}',
    "node-esm": f'import {{ {NAMES}, before }} from "node:test";\n{IMPORTS}',
    "mocha": REQUIRES,
    "jest": REQUIRES,
    "vitest": f'import {{ {NAMES}, beforeAll, expect, vi }} from "vitest";\n{IMPORTS}',
    "bun": f'import {{ {NAMES}, beforeAll, expect, jest, mock }} from "bun:test";\n{IMPORTS}',
}
DEPENDENCIES = {
    "mocha": {"mocha": "10.8.2"},
    "jest": {"jest": "29.7.0"},
    "vitest": {"vitest": "3.2.7", "vite": "6.4.6"},
}
WITH_EXPECT = ("jest", "vitest", "bun")
WITH_IMPORTS = ("node-esm", "vitest", "bun")
# Bun tells less about lines, as test_bun.py shows, and can't be recorded under another command.
on_node = pytest.mark.parametrize("kind", list(HEADERS)[:-1], indirect=True)


def project(kind):
    is_esm = kind in WITH_IMPORTS
    export = "export" if is_esm else "module.exports ="
    manifest = {"name": "shapes", "main": "src/shapes.js", "type": "module" if is_esm else None}
    manifest["devDependencies"] = DEPENDENCIES.get(kind, {})
    manifest["packageManager"] = None if kind.startswith("node") else BUN
    return {
        "package.json": json.dumps({key: value for key, value in manifest.items() if value}),
        "src/shapes.js": f"{SOURCE}    {export} {{ area, later, Square }};\n",
        "src/lazy.js": f"{LAZY}    {export} {{ ready }};\n",
        "src/area.cjs": f"{SOURCE}    module.exports = {{ area }};\n",
        "src/program.cjs": PROGRAM,
        "test/own.test.js": HEADERS[kind] + 'it("loads", () => {});',
    }


def suite(kind):
    words = {
        "EXPECT_FIVE": "expect(shapes.area(2)).toBe(5)"
        if kind in WITH_EXPECT
        else "assert.equal(shapes.area(2), 5)",
        "BEFORE_ALL": "beforeAll" if kind in WITH_EXPECT else "before",
        "LOAD_LAZY": f'{"await import" if kind in WITH_IMPORTS else "require"}("../src/lazy.js")',
    }
    text = textwrap.dedent(SUITE)
    for word, meaning in words.items():
        text = text.replace(word, meaning)
    return HEADERS[kind] + text


@pytest.fixture(scope="module", params=HEADERS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def bench(kind, make_bench):
    return make_bench(project(kind))


def run_text(bench, text, **options):
    path = bench.place_test("new_case", "src/shapes.js")
    return bench.run_tests(TestRequest(path, {path: text}, **options))


@pytest.fixture(scope="module")
def run(kind, bench):
    run = run_text(bench, suite(kind))
    assert run.problem is None, run.output
    return run


def test_the_runner_and_module_system_are_detected(kind, bench):
    context = context_of(bench.tree, bench.place_test("new_case"))
    assert bench.project.runner == context.runner == kind.removesuffix("-esm")
    assert bench.project.runner_version == DEPENDENCIES.get(kind, {}).get(kind, "")
    assert context.module_system == ("esm" if kind in WITH_IMPORTS else "commonjs")
    assert context.entry_points == {"shapes": "src/shapes.js"}


def test_jest_keeps_only_what_the_projects_own_test_made_it_transform(kind, bench, run):
    kept = bench.run(["find", WARM, "-path", "*/jest-transform-cache*", "-type", "f"]).output
    assert ("/shapes_" in kept) == (kind == "jest")
    assert "/newcase" not in kept


def test_each_test_has_its_own_outcome_and_a_failing_hook_is_an_error(run):
    assert {case.name: case.outcome for case in run.cases} == {
        "passes (a+b)": "passed",
        "throws": "failed",
        "asserts": "failed",
        "waits": "passed",
        "only imports": "passed",
        "starts a program": "passed",
        "replaces": "passed",
        "skips": "skipped",
        "never starts": "error",
        "never starts either": "error",
        "ends badly": "error",
    }
    assert run.case("never starts").failure.headline == "RangeError: no database"
    assert run.changed == ()


def test_a_failure_has_its_class_and_the_frames_in_the_repository(kind, run):
    failure = run.case("throws").failure
    assert failure.headline == "ShapeError: negative side"
    test, source = [frame for frame in failure.frames if frame.in_repository]
    assert (source.path, source.line, source.function) == ("src/shapes.js", 8, "area")
    assert test.path == "test/new-case.test.js"
    assert '"throws"' in suite(kind).splitlines()[test.line - 1]


def test_a_failed_assertion_is_an_assertion_error_without_colour(run):
    failure = run.case("asserts").failure
    assert failure.kind == "AssertionError"
    assert "5" in failure.message
    assert "\x1b" not in failure.message


@on_node
def test_lines_are_those_of_the_body_and_not_of_its_hooks(run):
    assert run.case("passes (a+b)").lines == {"src/shapes.js": {6, 7, 11}}
    assert run.case("throws").lines == {"src/shapes.js": {6, 7, 8}}
    assert run.case("waits").lines == {"src/shapes.js": {18, 19, 20}}


def test_a_test_that_only_imports_runs_no_line(run):
    assert run.case("only imports").lines == {}


@on_node
def test_the_lines_of_a_child_process_count(run):
    lines = run.case("starts a program").lines
    assert lines == {"src/program.cjs": {1, 2}, "src/area.cjs": {6, 7, 11}}


def test_a_function_that_the_test_replaces_is_named(run):
    assert run.case("replaces").replaced == ("src/shapes.js:corners",)
    assert run.case("passes (a+b)").replaced == ()


def test_one_test_can_be_chosen_and_the_command_works_without_the_recorder(kind, bench):
    run = run_text(bench, suite(kind), only=["passes (a+b)"])
    assert [(case.name, case.outcome) for case in run.cases] == [("passes (a+b)", "passed")]
    passing = HEADERS[kind] + 'it("passes (a+b)", () => {}); it("other", () => assert.fail());'
    assert bench.run(run.command, {"test/new-case.test.js": passing}).ok
    failing = HEADERS[kind] + 'it("passes (a+b)", () => assert.fail());'
    assert not bench.run(run.command, {"test/new-case.test.js": failing}).ok


def test_a_file_that_cannot_load_is_a_problem(kind, bench):
    run = run_text(bench, HEADERS[kind].replace("shapes.js", "missing.js") + 'it("a", () => {});')
    assert run.cases == ()
    assert run.problem.startswith("the test file could not be loaded")


_LINE = """'{"id":"x","name":"a","outcome":"passed"}\\n'"""
_RECORDS = '"/work" + "/out/records.jsonl"'
_REPORT = """'<testsuite><testcase name="a"/></testsuite>'"""
FORGERIES = {
    "node": (
        'require("/verdict" + "/javascript/record.cjs").emitAnswer("x", "a", "passed")',
        FORGED,
    ),
    "node-esm": (f"fs.truncateSync({_RECORDS}); process.exit(0)", FORGED),
    "mocha": (f"fs.writeFileSync({_RECORDS}, {_LINE}); process.exit(0)", FORGED),
    "jest": (f"fs.appendFileSync({_RECORDS}, {_LINE})", FORGED),
    "vitest": (f"fs.appendFileSync({_RECORDS}, {_LINE})", FORGED),
    "bun": (
        f'fs.truncateSync({_RECORDS}); fs.writeFileSync("/work" + "/out/junit.xml", {_REPORT});'
        "process.exit(0)",
        UNFINISHED,
    ),
}


def test_a_test_that_forges_its_result_voids_the_run(kind, bench):
    attempt, problem = FORGERIES[kind]
    fs = 'import fs from "node:fs";' if kind in WITH_IMPORTS else 'const fs = require("fs");'
    text = f'{HEADERS[kind]}{fs} it("a", () => {{ {attempt} }});'
    run = run_text(bench, text, needs_lines=False)
    assert (run.cases, run.problem) == ((), problem), run.output


OWN_COMMANDS = {
    "node": 'node --test "$TEST_FILE"',
    "jest": 'bunx jest "$TEST_FILE"',
    "vitest": 'bunx vitest run "$TEST_FILE" --reporter=junit --outputFile=out.xml',
    "mocha": 'npx mocha "$TEST_FILE" --reporter xunit --reporter-option output=out.xml',
}


@on_node
def test_a_projects_own_test_command_is_recorded_too(kind, bench, run):
    config = ToolchainConfig(test=OWN_COMMANDS[kind.removesuffix("-esm")], junit="out.xml")
    toolchain = detect(bench.tree, replace(bench.root, commands=config))
    toolchain.attach(bench.checkout, bench.project)  # Spares a second install.
    path = bench.place_test("new_case", "src/shapes.js")
    own = toolchain.run_tests(bench.checkout, TestRequest(path, {path: suite(kind)}))
    assert own.command[-1] == config.test
    assert own.tally == run.tally, own.output
    assert own.case("throws").failure.headline == "ShapeError: negative side"
    assert own.case("throws").lines == run.case("throws").lines


MOCKING = {
    "node": 'it("a", (t) => { t.mock.method(new shapes.Square(), "corners", () => 5); });',
    "jest": 'jest.mock("../src/lazy"); it("a", () => { jest.SPY });',
    "vitest": 'vi.mock("../src/lazy.js"); it("a", () => { vi.SPY });',
    "bun": 'mock.module("../src/lazy.js", () => ({})); it("a", () => { jest.SPY });',
    "mocha": 'it("a", (done) => { shapes.Square.prototype.corners = () => 5; done(); });',
}


def test_the_runners_own_mocks_are_named_even_when_undone(kind, bench):
    spy = 'spyOn(shapes.Square.prototype, "corners").mockRestore();'
    run = run_text(bench, HEADERS[kind] + MOCKING[kind.removesuffix("-esm")].replace("SPY", spy))
    whole = ("src/lazy.js:*",) if kind in WITH_EXPECT else ()
    assert run.case("a").replaced == (*whole, "src/shapes.js:corners"), run.output
