"""What is particular to `bun test`, in a project that is not at the repository's root."""

import pytest

from bot.workspace.languages.protocol import TestRequest
from tests.support.javascript import BUN, manifest

SOURCE = """
    type Amount = number;
    function rate() {
      return 2;
    }
    const RATE = rate();
    export function tax(amount: Amount) {
      // A comment is no line.
      return amount * RATE;
    }
    export function open() {
      return true;
    }
"""
SUITE = """
import { beforeEach, expect, test } from "bun:test";
import { open, tax } from "../src/tax";
beforeEach(() => { open(); });
test("first", () => { tax(1); });
test("second", () => { tax(2); });
test("idle", () => {});
test.each([[1, 2], [2, 5]])("taxes %i", (amount, wanted) => { expect(tax(amount)).toBe(wanted); });
test("calls back", (done) => { setTimeout(() => done(new RangeError("late")), 1); });
test.failing("is known to fail", () => { throw new Error("known"); });
test("counts", () => { expect.assertions(1); });
"""
PATH = "api/test/new-case.test.ts"


@pytest.fixture(scope="module")
def bench(make_bench):
    return make_bench(
        {
            "api/package.json": manifest(
                name="api",
                main="dist/tax.js",
                packageManager=BUN,
                scripts={"test": "bun test", "build": "exit 1"},
            ),
            "api/bunfig.toml": "[test]\ncoverageThreshold = 0.99\n",
            "api/src/tax.ts": SOURCE,
        }
    )


def run_text(bench, text, **options):
    return bench.run_tests(TestRequest(PATH, {PATH: text}, **options))


@pytest.fixture(scope="module")
def run(bench):
    return run_text(bench, SUITE)


def test_it_runs_in_its_folder_and_is_not_built_for_tests_of_its_sources(bench, run):
    assert bench.project.runtime == "Bun 1.5.0"
    assert bench.project.setup == ("cd api", f"npm install --global {BUN}", "cd ..")
    assert bench.place_test("new_case", "api/src/tax.ts") == PATH
    assert " ".join(run.command) == "env -C api bun test ./test/new-case.test.ts"


def test_each_test_has_the_lines_that_no_import_or_hook_ran(run):
    assert run.case("first").lines == run.case("second").lines == {"api/src/tax.ts": {6, 8}}
    assert run.case("idle").lines == {}


def test_buns_own_word_decides_each_outcome(run):
    assert {case.name: case.outcome for case in run.cases[3:]} == {
        "taxes 1": "passed",
        "taxes 2": "failed",
        "calls back": "failed",
        "is known to fail": "passed",
        "counts": "failed",
    }
    assert run.case("taxes 2").failure.kind == "AssertionError"
    assert run.case("calls back").failure.headline == "RangeError: late"


def test_a_threshold_for_coverage_fails_no_run(bench):
    assert run_text(bench, SUITE, only=["idle"]).tally == "1 passed"


def test_a_test_that_never_ends_has_timed_out(bench):
    text = 'import { test } from "bun:test"; test("waits", () => new Promise(() => {}), 20);'
    assert run_text(bench, text).case("waits").failure.kind == "TimeoutError"
