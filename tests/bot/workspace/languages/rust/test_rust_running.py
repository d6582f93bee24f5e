"""One Cargo workspace with a vendored dependency, installed once."""

import pytest

from bot.cli.doctor import repository
from bot.workspace.languages.protocol import TestRequest
from report_formats.model import Verdict
from tests.support.compiled import example, installed, installs, report_on, run_new
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

SOURCE = "stats/src/lib.rs"
VENDORING = {
    ".cargo/config.toml": """
        source.crates-io.replace-with = "vendored"
        source.vendored.directory = "vendor"
    """,
    "vendor/zero/Cargo.toml": '[package]\nname = "zero"\nversion = "1.0.0"\n',
    "vendor/zero/.cargo-checksum.json": '{"files": {}}',
    "vendor/zero/src/lib.rs": "pub const VALUE: i64 = 0;\n",
}
UNIT_TESTS = """
#[cfg(test)]
mod tests {
    #[test]
    fn one() { assert_eq!(super::mean(&[1]), 1); }
    #[test]
    fn two() { assert_eq!(super::mean(&[2]), zero::VALUE); }
}
"""
TESTS = """#[test] fn empty() { assert_eq!(stats::mean(&[]), 0); }
#[test] fn wrong() { assert_eq!(stats::mean(&[2, 4]), 4); }
#[test] fn one() { assert_eq!(stats::mean(&[1]), 1); }
#[test] #[ignore] fn later() {}
#[test] fn gives_up() -> Result<(), u8> { Err(7) }
#[test] fn leaves() { std::process::exit(0) }
"""
REPRODUCTION = """#[test] fn empty() { stats::mean(&[]); }
#[test] fn odd() { assert_eq!(stats::mean(&[1, 2]), 2); }
#[test] fn control() { assert_eq!(stats::mean(&[1]), 1); }
"""
BUG = "numbers.iter().sum::<i64>() / numbers.len() as i64"
FIX = "(numbers.iter().sum::<i64>() as f64 / numbers.len() as f64).round() as i64"


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo, files = Repo(tmp_path_factory.mktemp("rust") / "repo"), example("rust", "stats")
    del files["stats/Cargo.lock"], files["stats/tests/mean.rs"]
    files["stats/Cargo.toml"] += '[dependencies]\nzero = "1"\n'
    files["Cargo.toml"] = '[workspace]\nmembers = ["stats"]\nresolver = "2"\n'
    files["stats/tests/data.txt"] = ""
    source = files[SOURCE] + UNIT_TESTS
    repo.commit(files | VENDORING | {SOURCE: source.replace(BUG, FIX)}, tag="v1.0.0")
    repo.commit({SOURCE: source}, "Simplify")
    return repo


@pytest.fixture(scope="module")
def bench(repo):
    with installed(repo) as bench:
        yield bench


def test_a_panic_is_told_from_a_failed_assertion(bench):
    run = run_new(bench, TESTS)
    assert {
        case.name: case.failure.kind if case.failure else case.outcome for case in run.cases
    } == {
        "empty": "panic",
        "wrong": "AssertionError",
        "one": "passed",
        "later": "skipped",
        "gives_up": "AssertionError",
    }, run.output
    panic = run.case("empty").failure
    assert panic.message == "attempt to divide by zero"
    places = [(frame.path, frame.line) for frame in panic.frames]
    assert places == [("stats/tests/new_case.rs", 1), (SOURCE, 5)]
    assert run.case("gives_up").failure.message == "Error: 7"
    assert run.command == ("env", "-C", "stats", "cargo", "test", "--test", "new_case")
    assert run.changed == ()


def test_code_that_does_not_compile_is_no_failed_test(bench):
    run = run_new(bench, TESTS.replace("mean", "missing"))
    assert run.cases == ()
    assert "cannot find function `missing`" in run.problem


def test_the_tests_inside_a_source_file_are_found_and_run(bench):
    assert repository._test_files(bench) == [SOURCE]
    [case] = bench.run_tests(TestRequest(SOURCE, only=["two"])).cases
    assert (case.name, case.failure.kind) == ("two", "AssertionError")


def test_a_panic_and_a_wrong_value_are_reproduced_and_bisected_on_one_install(repo, bench):
    report = report_on(
        repo,
        "The mean of 1 and 2 is not 2, and that of none gives\n\n"
        "thread 'main' panicked at src/lib.rs:5:5:\nattempt to divide by zero",
        "stats/tests/mean.rs",
        REPRODUCTION,
        {"empty": "panic", "odd": "AssertionError"},
        "control",
        SOURCE,
        {"old": BUG, "new": FIX},
    )
    assert report.verdict is Verdict.REPRODUCED, report.summary
    assert report.ground.kind == "crash"
    assert report.introduced_by.commit == bench.tree.commit
    assert installs(repo) == 1
