"""The Go and Rust examples, run as they are shipped."""

from pathlib import Path

import pytest

from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import Frame

EXAMPLES = Path(__file__).parents[5] / "examples"
GO_TESTS = """package stats

import "testing"

func TestSum(t *testing.T) { Sum(nil) }
func TestWrong(t *testing.T) { t.Errorf("got %d, want 4", Mean([]int{2, 4})) }
func TestLater(t *testing.T) { t.Skip() }
func TestEmpty(t *testing.T) { Mean(nil) }
"""
RUST_TESTS = """#[test] fn one() { assert_eq!(stats::mean(&[1]), 1); }
#[test] fn wrong() { assert_eq!(stats::mean(&[2, 4]), 4); }
#[test] fn empty() { assert_eq!(stats::mean(&[]), 0); }
"""


def example(name):
    root = EXAMPLES / name
    files = (path for path in root.rglob("*") if path.is_file() and "target" not in path.parts)
    return {str(path.relative_to(root)): path.read_text() for path in files}


@pytest.fixture(scope="module")
def go(make_bench):
    return make_bench(example("go"))


@pytest.fixture(scope="module")
def rust(make_bench):
    return make_bench(example("rust"))


def run_new(bench, text, changes=None, only=()):
    path = bench.place_test("new_case")
    return bench.run_tests(TestRequest(path, {path: text, **(changes or {})}, only))


def test_go_reports_the_tests_of_the_file_with_their_own_lines(go):
    run = run_new(go, GO_TESTS)
    assert go.project.runtime.startswith("Go 1.")
    assert {case.name: case.outcome for case in run.cases} == {
        "TestSum": "passed",
        "TestWrong": "failed",
        "TestLater": "skipped",
        "TestEmpty": "failed",
    }, run.output
    assert run.case("TestWrong").failure.headline == "AssertionError: got 3, want 4"
    panic = run.case("TestEmpty").failure
    assert (panic.kind, panic.message) == ("panic", "runtime error: integer divide by zero")
    assert panic.frames == (Frame("new_case_test.go", 8, ""), Frame("stats.go", 15, ""))
    assert {6, 10} <= run.case("TestSum").lines["stats.go"] <= {5, 6, 7, 10}
    assert {8, 15} <= run.case("TestWrong").lines["stats.go"]
    assert run.changed == ()


def test_go_code_that_does_not_compile_is_no_failed_test(go):
    run = run_new(go, GO_TESTS.replace("Sum(nil)", "Missing()"))
    assert run.cases == ()
    assert run.problem
    assert "undefined: Missing" in run.output


def test_rust_tells_a_panic_from_a_failed_assertion(rust):
    run = run_new(rust, RUST_TESTS)
    assert rust.project.lockfile == "Cargo.lock"
    assert run.tally == "2 failed, 1 passed", run.output
    assert run.case("wrong").failure.kind == "AssertionError"
    panic = run.case("empty").failure
    assert "attempt to divide by zero" in panic.headline
    assert panic.kind == "panic"
    assert panic.frames[0].path == "tests/new_case.rs"
    assert panic.frames[-1] == Frame("src/lib.rs", 5, "")
    assert run.case("one").lines is None


def test_a_throwaway_fix_turns_the_rust_test_green(rust):
    fixed = rust.tree.read("src/lib.rs").replace("len()", "len().max(1)")
    run = run_new(rust, RUST_TESTS, {"src/lib.rs": fixed}, only=["empty"])
    assert run.tally == "1 passed", run.output
